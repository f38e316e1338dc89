"""Capture and replay."""

import copy
import gc
import random
import threading

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from oracle import DEVICE
from torch_ingot import _C


def captured(function, pool=None):
    graph = torch.ingot.Graph()
    with torch.ingot.graph(graph, pool):
        result = function()
    return graph, result


def full(value, size=4):
    return torch.full((size,), float(value), device=DEVICE)


def same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_device=False)


def test_a_capture_runs_nothing_and_a_replay_reads_new_values():
    x, total = full(1), full(0)
    assert not torch.ingot.is_current_stream_capturing()

    def step():
        assert torch.ingot.is_current_stream_capturing()
        total.add_(x)
        return x * 2 + 1

    graph, y = captured(step)
    same(total, full(0))
    for value in (2, 5):
        x.fill_(value)
        graph.replay()
        same(y, full(2 * value + 1))
    same(total, full(7))


def test_a_long_graph_keeps_its_order_among_eager_work():
    x = full(0)
    graph, _ = captured(lambda: [x.mul_(-1).add_(i) for i in range(300)])
    for _ in range(40):
        graph.replay()
        x.add_(1)
    same(x, full(40 * 151))


def test_a_training_step_matches_eager():
    torch.manual_seed(0)
    first = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.5), nn.Linear(8, 8)).to(DEVICE)
    batches = torch.randn(4, 8, 8, device=DEVICE)

    def train(model, graphed):
        torch.manual_seed(1)
        optimizer = torch.optim.AdamW(model.parameters(), fused=True)
        x = batches[0].clone()

        def step():
            optimizer.zero_grad()
            model(x).sum().backward()
            optimizer.step()

        step()
        run = captured(step)[0].replay if graphed else step
        for batch in batches[1:]:
            x.copy_(batch)
            run()
        return list(model.parameters())

    same(train(copy.deepcopy(first), True), train(first, False))


def test_users_kernels_with_long_arguments():
    library = torch.ingot.compile_shader(
        "kernel void add(device float* x, constant float* table, uint i [[thread_position_in_grid]])"
        "{ x[i] += table[i]; }"
    )
    x = full(0, 500)
    graph, _ = captured(lambda library=library: library.add(x, [float(i) for i in range(500)]))
    library.add(x, [1.0] * 500)
    del library
    graph.replay()
    same(x, torch.arange(500.0) + 1)


def test_pinned_memory_is_read_and_written_on_replay():
    source = torch.zeros(4).pin_memory()
    graph, result = captured(lambda: (source.to(DEVICE, non_blocking=True) + 1).to("cpu", non_blocking=True))
    source.fill_(3)
    graph.replay()
    torch.ingot.synchronize()
    same(result, torch.full((4,), 4.0))


def test_a_number_is_captured_by_value():
    graph, result = captured(lambda: torch.tensor(2.5, device=DEVICE))
    result.zero_()
    graph.replay()
    assert result.item() == 2.5


def attention_gradient():
    query = torch.ones(1, 1, 8, 8, device=DEVICE).cumsum(2).requires_grad_()
    out = F.scaled_dot_product_attention(query, query, query, dropout_p=0.5, scale=0.01)
    return torch.cat([out.detach(), *torch.autograd.grad(out, query, torch.ones_like(out))])


def checkpointed_gradient():
    x = full(1, 64).requires_grad_()
    out = checkpoint(lambda x: F.dropout(x) * x, x, use_reentrant=False) + torch.rand(64, device=DEVICE)
    return torch.cat([out.detach(), *torch.autograd.grad(out, x, full(1, 64))])


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.stack([torch.rand(4, device=DEVICE) for _ in range(300)]),
        lambda: torch.poisson(full(4, 64)),
        attention_gradient,
        checkpointed_gradient,
    ],
    ids=["many", "poisson", "attention", "checkpoint"],
)
def test_replays_draw_what_eager_ops_do(draw):
    torch.manual_seed(7)
    graph, result = captured(draw)
    for _ in range(2):
        replayed = []
        for _ in range(3):
            graph.replay()
            replayed += [result.clone(), torch.rand(4, device=DEVICE)]
        torch.manual_seed(7)
        same(replayed, [each for _ in range(3) for each in (draw(), torch.rand(4, device=DEVICE))])
        assert not torch.equal(replayed[0], replayed[2])
        torch.manual_seed(7)


def test_each_generator_advances_by_its_own_ops():
    mine = torch.Generator(DEVICE).manual_seed(3)
    twin = mine.clone_state()
    state = torch.ingot.get_rng_state()
    graph, result = captured(lambda: torch.rand(4, device=DEVICE, generator=mine))
    for _ in range(2):
        graph.replay()
        same(result, torch.rand(4, device=DEVICE, generator=twin))
    same(torch.ingot.get_rng_state(), state)


def test_a_random_state_belongs_to_its_capture():
    outside = torch.ingot.get_rng_state()
    _, inside = captured(torch.ingot.get_rng_state)
    for state in (inside, outside):
        with pytest.raises(RuntimeError, match="same capture"):
            captured(lambda state=state: torch.ingot.set_rng_state(state))
    with pytest.raises(RuntimeError, match="no meaning outside"):
        torch.ingot.set_rng_state(inside)


def pools():
    return {segment["segment_pool_id"] for segment in torch.ingot.memory_snapshot()}


def test_other_work_gets_none_of_a_graphs_memory():
    inputs = [full(3, 1 << 14)]
    graph, result = captured(lambda: (inputs[0] + 1) * 2)
    inputs.clear()
    torch.ingot.empty_cache()
    others = [full(9, 1 << 14) for _ in range(40)]
    graph.replay()
    same(result, full(8, 1 << 14))
    assert torch.stack(others).eq(9).all()


def test_a_pool_is_shared_and_ends_with_its_graphs_and_tensors():
    gc.collect()
    torch.ingot.empty_cache()
    before = torch.ingot.memory_reserved()
    pool = torch.ingot.graph_pool_handle()
    first, total = captured(lambda: full(1, 1 << 20).sum(), pool)
    reserved = torch.ingot.memory_reserved()
    second, doubled = captured(lambda total=total: full(2, 1 << 20).sum() + total, first.pool())
    assert second.pool() == pool
    assert torch.ingot.memory_reserved() == reserved

    first.replay()
    second.replay()
    del first, second, total
    torch.ingot.empty_cache()
    assert doubled.item() == 3 << 20
    assert pool in pools()
    del doubled
    torch.ingot.empty_cache()
    assert pool not in pools()
    assert torch.ingot.memory_reserved() == before


def test_streams_join_a_capture_by_waiting_for_it():
    x, side = full(1), torch.ingot.Stream()

    def fork():
        y = x + 1
        side.wait_stream(torch.ingot.current_stream())
        with side:
            assert torch.ingot.is_current_stream_capturing()
            z = y * 3
        torch.ingot.current_stream().wait_stream(side)
        return y + z

    graph, result = captured(fork)
    x.fill_(2)
    side.wait_stream(torch.ingot.current_stream())
    with side:
        graph.replay()
        same(result, full(12))


def test_other_threads_run_during_a_capture():
    seen = []
    thread = threading.Thread(target=lambda: seen.append((full(1) + 1).tolist()))
    captured(lambda: (thread.start(), thread.join()))
    assert seen == [[2] * 4]


def test_a_kernels_error_is_raised_after_each_replay_that_makes_it():
    x, index = full(1), torch.tensor([0], device=DEVICE)
    graph, result = captured(lambda: x[index])
    index.fill_(9)
    for wait in (torch.ingot.synchronize, result.item):
        graph.replay()
        with pytest.raises(IndexError, match="index 9"):
            wait()
    index.fill_(2)
    graph.replay()
    assert result.item() == 1


def recorded_event():
    return torch.ingot.current_stream().record_event()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda x: x[0].item(), "reading a result on the host"),
        (lambda x: x.cpu(), "reading a result on the host"),
        (lambda x: x.nonzero(), "reading a result on the host"),
        (lambda x: x.copy_(torch.ones(4)), "not pinned"),
        (lambda _: torch.ingot.synchronize(), "waiting for the device"),
        (lambda _: torch.ingot.current_stream().synchronize(), "waiting for work"),
        (lambda _: torch.ingot.current_stream().query(), "has finished"),
        (lambda _: recorded_event().synchronize(), "only streams can wait"),
        (lambda x: torch.linalg.eigvals(x.view(2, 2)), "linalg_eig.*runs on the CPU"),
        (lambda _: torch.ingot.manual_seed(0), "seeding a generator"),
        (lambda _: captured(list), "cannot be nested"),
        (lambda _: torch.ingot.Graph().capture_begin(), "already capturing"),
    ],
)
def test_what_cannot_be_captured_is_refused_and_the_capture_goes_on(action, message):
    x = full(1)

    def body():
        with pytest.raises(RuntimeError, match=message):
            action(x)
        x.add_(1)

    captured(body)[0].replay()
    same(x, full(2))


def test_a_graphs_life():
    x, graph = full(0), torch.ingot.Graph()
    with pytest.raises(RuntimeError, match="not capturing"):
        graph.capture_end()
    with pytest.raises(ZeroDivisionError), torch.ingot.graph(graph):
        x.add_(1 / 0)
    for method in (graph.replay, graph.pool):
        with pytest.raises(RuntimeError, match="captured nothing"):
            method()

    graph.capture_begin()
    x.add_(1)
    with pytest.raises(RuntimeError, match="has not ended"):
        graph.replay()
    graph.capture_end()
    with pytest.raises(RuntimeError, match="reset it"), torch.ingot.graph(graph):
        pass
    with pytest.raises(RuntimeError, match="replaying a graph is not possible"):
        captured(graph.replay)
    graph.replay()
    graph.reset()
    with torch.ingot.graph(graph):
        x.add_(10)
    graph.replay()

    torch.ingot.Graph().capture_begin()  # dropping it ends the capture
    assert torch.ingot.current_stream() == torch.ingot.default_stream()
    same(x, full(11))


@pytest.mark.parametrize(("pool", "error"), [(3, TypeError), ((0, 1 << 40), ValueError), ((0, -1), TypeError)])
def test_a_made_up_pool_is_refused(pool, error):
    with pytest.raises(error, match="graph_pool_handle"):
        captured(list, pool)


@pytest.fixture
def _unfused():
    mode = _C.fusion_mode()
    _C.set_fusion_mode(_C.FusionMode.OFF)
    yield
    _C.set_fusion_mode(mode)


@pytest.mark.usefixtures("_unfused")
def test_dump_and_profile_list_the_kernels(tmp_path):
    x = full(1)
    graph, _ = captured(lambda: x.add_(1).mul_(3))
    graph.debug_dump(tmp_path / "graph.txt")
    lines = (tmp_path / "graph.txt").read_text().splitlines()
    assert [line.split("<")[0].strip() for line in lines] == ["submission", "elementwise", "barrier", "elementwise"]
    with torch.profiler.profile() as profile:
        graph.replay()
        torch.ingot.synchronize()
    assert sum(event.name.startswith("elementwise") for event in profile.events()) == 2
    same(x, full(6))


@pytest.mark.usefixtures("_unfused")
def test_independent_chains_share_their_barriers(tmp_path):
    chains = [full(n) for n in range(3)]
    graph, _ = captured(lambda: [x.add_(1).mul_(3).sub_(2) for x in chains])
    graph.debug_dump(tmp_path / "graph.txt")
    assert (tmp_path / "graph.txt").read_text().count("barrier") == 2
    graph.replay()
    same(torch.stack(chains), torch.stack([full(1), full(4), full(7)]))


@pytest.mark.parametrize("seed", range(4))
def test_commands_that_move_up_keep_their_dependencies(seed):
    def program(values):
        choose = random.Random(seed)
        for step in range(300):
            target, left, right = (values[i] for i in choose.sample(range(len(values)), 3))
            match choose.randrange(8):
                case 0:
                    target.copy_(left)
                case 1:
                    target.fill_(step)
                case 2:
                    target[1:].add_(left[:-1] * 3)
                case _:
                    torch.sub(left, right, out=target)

    expected = torch.arange(12 * 64).view(12, 64)
    actual = expected.to(DEVICE)
    graph, _ = captured(lambda: program(actual))
    for _ in range(2):
        graph.replay()
        program(expected)
    same(actual, expected)


@pytest.mark.skipif(not hasattr(torch.accelerator, "Graph"), reason="this PyTorch has no torch.accelerator.Graph")
def test_accelerator_graph():
    x, graph = full(1), torch.accelerator.Graph()
    with torch.Stream() as stream, graph:
        assert stream.is_capturing()
        x.add_(1)
    graph.replay()
    graph.replay()
    same(x, full(3))


def test_graphed_callables_accumulate_the_gradients_of_eager_ones():
    torch.manual_seed(0)
    eager = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.5)).to(DEVICE)
    batches = torch.randn(3, 8, 8, device=DEVICE)

    def split(x):
        return {"doubled": x * 2, "positive": x > 0}

    samples = (batches[0].clone(),), (batches[0].clone().requires_grad_(),)
    graphed = torch.ingot.make_graphed_callables((copy.deepcopy(eager), split), samples)

    def run(module, function):
        torch.manual_seed(1)
        for batch in batches:
            parts = function(module(batch))
            (parts["doubled"] * parts["positive"]).sum().backward()
        return [module.eval()(batches[0]), *(parameter.grad for parameter in module.parameters())]

    same(run(*graphed), run(eager, split))
    with pytest.raises(ValueError, match=r"shape \[8\].*sample was"):
        graphed[1](batches[0, 0])
    with pytest.raises(TypeError, match="only tensors"):
        torch.ingot.make_graphed_callables(split, (1.0,))


@pytest.mark.parametrize(
    "outside",
    [lambda x, y: y * 2, lambda x, y: y.cpu(), lambda x, y: y.zero_(), lambda x, y: x.copy_(torch.zeros(4))],
    ids=["reads a result", "downloads a result", "writes a result", "writes an input"],
)
def test_a_stream_outside_the_capture_cannot_share_its_memory(outside):
    x = full(1)

    def body():
        y = x + 1
        with torch.ingot.default_stream():
            with pytest.raises(RuntimeError, match="outside a graph's capture"):
                outside(x, y)
            assert (x * 3).tolist() == [3] * 4
        return y + full(1)

    graph, result = captured(body)
    graph.replay()
    same(result, full(3))


def test_a_capture_cannot_use_what_ran_outside_it_meanwhile():
    x = full(1)
    other, written = captured(lambda: x * 5)

    def body():
        with torch.ingot.default_stream():
            doubled = x * 2
            other.replay()
        for stale in (doubled, written):
            with pytest.raises(RuntimeError, match="outside the capture wrote"):
                stale + 1

    captured(body)


def test_an_event_of_a_finished_capture_cannot_order_a_stream():
    _, event = captured(recorded_event)
    with pytest.raises(RuntimeError, match="no replay signals it"):
        event.wait()


def test_a_new_stream_is_never_one_that_is_capturing():
    _, clashes = captured(lambda: [torch.ingot.Stream() == torch.ingot.current_stream() for _ in range(40)])
    assert not any(clashes)
