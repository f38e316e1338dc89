"""The products of a mixture of experts, whose offsets stay on the device."""

import itertools

import pytest
import torch
from torch.nn import functional

from oracle import DEVICE, name_of
from paths import EITHER_PATH


def integers(*shape, dtype):
    return torch.randint(-3, 4, shape).to(dtype)


def offsets_of(sizes):
    return torch.tensor(list(itertools.accumulate(sizes)), dtype=torch.int32, device=DEVICE)


def check_layer(sizes, spare, k, n, dtype):
    """The forward pass cuts rows, and the weights' gradient cuts k. Small integers make the sums exact."""
    x, weights = integers(sum(sizes) + spare, k, dtype=dtype), integers(len(sizes), n, k, dtype=dtype)
    grad, results = integers(len(x), n, dtype=dtype), []
    for on_device in True, False:
        leaves = [(t.to(DEVICE) if on_device else t.float()).detach().requires_grad_() for t in (x, weights)]
        if on_device:
            out = functional.grouped_mm(leaves[0], leaves[1].mT, offs=offsets_of(sizes))
        else:
            parts = zip(leaves[0].split([*sizes, spare]), [*leaves[1], torch.zeros(n, k)], strict=True)
            out = torch.cat([rows @ weight.T for rows, weight in parts])
        results.append([t.cpu().to(dtype) for t in (out, *torch.autograd.grad(out, leaves, grad.to(out)))])
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=name_of)
@pytest.mark.parametrize(("sizes", "spare"), [([37, 0, 70, 1], 0), ([0, 1, 0, 0, 2], 3), ([0, 0], 9)])
def test_a_layer_of_experts(sizes, spare, dtype):
    check_layer(sizes, spare, 24, 40, dtype)


@EITHER_PATH
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=name_of)
@pytest.mark.parametrize("sizes", [[300, 0, 1, 777, 128, 50], [20, 3, 0, 41] * 8, [2, 0, 1, 0] * 4])
def test_large_experts_by_either_path(sizes, dtype):
    check_layer(sizes, 130 * (len(sizes) < 16), 520, 392, dtype)


def test_by_the_kernels_of_gpus(passes):
    assert passes(__file__, "-k", "test_a_layer_of_experts and float32", INGOT_DEBUG="poison,gpu-matmul")


def test_groups_of_columns_of_k_and_of_none():
    a, b, sizes = integers(3, 8, 16, dtype=torch.half), integers(16, 24, dtype=torch.half), [5, 0, 19]
    out = functional.grouped_mm(a.to(DEVICE), b.to(DEVICE), offs=offsets_of(sizes))
    assert torch.equal(out.cpu(), torch.cat([x @ y for x, y in zip(a, b.split(sizes, 1), strict=True)], 1))
    out = functional.grouped_mm(b.to(DEVICE), b.to(DEVICE).T, offs=offsets_of(sizes))
    assert torch.equal(out.cpu(), torch.stack([part @ part.T for part in b.split(sizes, 1)]))
    assert torch.equal(functional.grouped_mm(a.to(DEVICE), a.to(DEVICE).mT).cpu(), a @ a.mT)


def test_a_replay_follows_new_offsets():
    x, weights = integers(16, 8, dtype=torch.float32).to(DEVICE), integers(2, 8, 8, dtype=torch.float32).to(DEVICE)
    offsets, graph = offsets_of([6, 10]), torch.ingot.Graph()
    with torch.ingot.graph(graph):
        out = functional.grouped_mm(x, weights, offs=offsets)
    offsets[0] = 9
    graph.replay()
    assert torch.equal(out, torch.cat([x[:9] @ weights[0], x[9:] @ weights[1]]))


@pytest.mark.parametrize("sizes", [[5, -2], [4, 13], [-1, 9]])
def test_bad_offsets(sizes):
    x, weights = torch.ones(16, 8, device=DEVICE), torch.ones(2, 8, 8, device=DEVICE)
    with pytest.raises(RuntimeError, match="grouped_mm's offsets"):
        functional.grouped_mm(x, weights, offs=offsets_of(sizes)).cpu()
