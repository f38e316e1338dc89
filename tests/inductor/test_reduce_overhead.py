import copy
import gc

import torch
from torch import nn

from oracle import DEVICE, sample
from replays import counting_replays
from torch_ingot._replay import Replayer


def test_results_are_never_overwritten():
    def function(x, total):
        total += x.sum()
        return x.sin() * 2, x.T, torch.rand_like(x)

    compiled = torch.compile(function, mode="reduce-overhead")
    inputs, total = [sample(4, 6, seed=seed).to(DEVICE) for seed in range(14)], torch.zeros((), device=DEVICE)
    with counting_replays() as replay:
        kept = [compiled(x, total) for x in inputs]
    assert replay.call_count > 0
    torch.testing.assert_close([each[:2] for each in kept], [(x.sin() * 2, x.T) for x in inputs])
    torch.testing.assert_close(total, torch.stack(inputs).sum())
    assert len({each[2][0, 0].item() for each in kept}) == len(inputs)


def test_training_replays_both_passes():
    eager = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Linear(8, 2)).to(DEVICE)
    compiled = copy.deepcopy(eager)

    def train(model):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(12):
            with counting_replays() as replay:
                model(sample(5, 6, seed=step).to(DEVICE)).square().mean().backward()
            if step % 2:  # gradients accumulate over two steps
                optimizer.step()
                optimizer.zero_grad()
        return replay.call_count

    assert (train(eager), train(torch.compile(compiled, mode="reduce-overhead"))) == (0, 2)
    torch.testing.assert_close(compiled.state_dict(), eager.state_dict())


def test_a_graph_that_waits_runs_plainly():
    compiled = torch.compile(lambda x: torch.linalg.cholesky(x @ x.T) + 1, mode="reduce-overhead")
    for scale in range(1, 5):
        assert compiled(torch.eye(3, device=DEVICE) * scale)[0].tolist() == [scale + 1, 1, 1]


def test_garbage_from_the_capture_hides_no_holder():
    def function(inputs):
        cycle = [inputs[0] + 1]
        cycle.append(cycle)
        return cycle[:1]

    replayer, results = Replayer(function, ()), []
    with counting_replays() as replay:
        for value in range(6):
            results += replayer([torch.full((4,), value, device=DEVICE)])
            gc.collect()
    assert replay.call_count > 0
    assert [result[0].item() for result in results] == [1, 2, 3, 4, 5, 6]
