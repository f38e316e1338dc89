"""A captured training step replays as it would run, or is refused."""

import contextlib
import copy
import inspect

import pytest
import torch
from torch import optim

from oracle import DEVICE, sample

GRAPHS = [torch.ingot.Graph, *[getattr(torch.accelerator, "Graph", None)] * hasattr(torch.accelerator, "Graph")]


class RebindsItsState(optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})

    def step(self):
        for weight in self.param_groups[0]["params"]:
            self.state[weight]["sum"] = self.state[weight].get("sum", 0) + weight.grad
            weight.data.sub_(self.state[weight]["sum"])


class CountsInAnAttribute(RebindsItsState):
    count = 0

    def step(self):
        self.count += 1
        self.param_groups[0]["params"][0].data.sub_(self.count)


def optimizers():
    """Each class and its options, and whether a step after the first can be captured."""
    for kind in vars(optim).values():
        if not (isinstance(kind, type) and issubclass(kind, optim.Optimizer)):
            continue
        if kind in (optim.Optimizer, optim.LBFGS, optim.SparseAdam):  # these need a closure or sparse gradients
            continue
        options = {"momentum": 0.9} if kind is optim.SGD else {}
        yield kind, options, kind.__name__ in ("SGD", "Muon")
        for flag in {"capturable", "fused"} & set(inspect.signature(kind).parameters):
            yield kind, options | {flag: True}, True
    yield RebindsItsState, {}, False
    yield CountsInAnAttribute, {}, False


def start(kind, steps=1, **options):
    weight = sample(4, 4).to(DEVICE).requires_grad_()
    weight.grad = sample(4, 4, seed=1).to(DEVICE)
    optimizer = kind([weight], **options)
    for _ in range(steps):
        optimizer.step()
    return weight, optimizer


@contextlib.contextmanager
def capturing(graph):
    torch.ingot.synchronize()
    with torch.ingot.Stream():
        graph.capture_begin()
        try:
            yield graph
        finally:
            graph.capture_end()


@pytest.mark.parametrize("make_graph", GRAPHS, ids=lambda kind: kind.__module__)
@pytest.mark.parametrize("is_first_step", [False, True])
@pytest.mark.parametrize(("kind", "options", "is_capturable"), sorted(optimizers(), key=str), ids=str)
def test_every_optimizer_replays_like_eager_or_is_refused(kind, options, is_capturable, is_first_step, make_graph):
    (expected, eager), (weight, optimizer) = (start(kind, int(not is_first_step), **options) for _ in range(2))
    graph, creates_state = make_graph(), is_first_step and kind is not optim.Adagrad
    if is_capturable and not creates_state:
        with capturing(graph):
            optimizer.step()
        step = graph.replay
    else:
        # Adafactor reads a norm on the host first.
        refusal = (
            "on the host" if kind is optim.Adafactor else rf"{kind.__name__}.step\(\).* (on the host|one step before)"
        )
        with capturing(graph), pytest.raises(RuntimeError, match=refusal):
            optimizer.step()
        step = optimizer.step  # which the refusal has left as it was
    for _ in range(3):
        eager.step()
        step()
    assert torch.equal(weight, expected)
    torch.testing.assert_close(optimizer.state[weight], eager.state[expected], rtol=0, atol=0)


@pytest.mark.parametrize("make_graph", GRAPHS, ids=lambda kind: kind.__module__)
def test_a_graph_with_a_refused_step_does_not_replay(make_graph):
    _, optimizer = start(optim.SGD, steps=0, momentum=0.9)
    with capturing(make_graph()) as graph, pytest.raises(RuntimeError, match=r"creates its state.*momentum_buffer"):
        optimizer.step()
    with pytest.raises(RuntimeError, match="holds a step that was refused"):
        graph.replay()
    graph.reset()
    optimizer.step()
    with capturing(graph):
        optimizer.step()
    graph.replay()


def test_a_first_step_without_state_is_captured():
    weight, optimizer = start(optim.SGD, steps=0, lr=0.5)
    with capturing(torch.ingot.Graph()) as graph:
        optimizer.step()
    graph.replay()
    assert torch.equal(weight.cpu(), sample(4, 4) - 0.5 * sample(4, 4, seed=1))


@pytest.mark.parametrize("make_graph", GRAPHS, ids=lambda kind: kind.__module__)
def test_a_scheduler_between_replays(make_graph):
    def train(rate, replays):
        weight, optimizer = start(optim.AdamW, lr=rate, fused=True)
        scheduler, step = optim.lr_scheduler.ExponentialLR(optimizer, 0.5), optimizer.step
        if replays:
            with capturing(make_graph()) as graph:
                optimizer.step()
            step = graph.replay
        for _ in range(3):
            step()
            scheduler.step()
        return weight

    assert torch.equal(*(train(torch.tensor(0.25, device=DEVICE), replays) for replays in (True, False)))
    for rate in 0.25, torch.tensor(0.25):
        with pytest.raises(RuntimeError, match="AdamW's lr has changed"):
            train(rate, replays=True)


def test_loading_a_state_needs_a_new_capture():
    _, optimizer = start(optim.Adam, capturable=True)
    with capturing(torch.ingot.Graph()) as graph:
        optimizer.step()
    optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    with pytest.raises(RuntimeError, match="state has been replaced"):
        graph.replay()


@pytest.mark.parametrize("name", ["StepLR", "CosineAnnealingWarmRestarts"])
def test_a_captured_scheduler_is_refused(name):
    _, optimizer = start(optim.AdamW, lr=torch.tensor(0.1, device=DEVICE), fused=True)
    scheduler = getattr(optim.lr_scheduler, name)(optimizer, 2)
    with capturing(torch.ingot.Graph()), pytest.raises(RuntimeError, match=f"{name}.*between replays"):
        scheduler.step()


def test_captured_weight_averaging_is_refused():
    model = torch.nn.Linear(2, 2, device=DEVICE)
    average = optim.swa_utils.AveragedModel(model)
    with capturing(torch.ingot.Graph()), pytest.raises(RuntimeError, match=r"AveragedModel.*between replays"):
        average.update_parameters(model)


def test_grad_scaler():
    weight, optimizer = start(optim.AdamW, fused=True)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=2.0, growth_interval=1)

    def step():
        optimizer.zero_grad()
        scaler.scale(weight.square().sum()).backward()
        scaler.step(optimizer)
        scaler.update()

    with capturing(torch.ingot.Graph()), pytest.raises(RuntimeError, match=r"GradScaler.*one step before"):
        step()
    step()
    with capturing(torch.ingot.Graph()) as graph:
        step()
    graph.replay()
    graph.replay()
    assert scaler.get_scale() == 16
