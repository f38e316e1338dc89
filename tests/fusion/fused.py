"""Runs a function with and without fusion."""

import torch
from torch.utils._pytree import tree_leaves

from torch_ingot import _C

OFF, WHEN_HOT, FORCED = _C.FusionMode.OFF, _C.FusionMode.WHEN_HOT, _C.FusionMode.FORCED


def bits(tensor):
    """Every NaN counts as one value: a device need not keep their payloads."""
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point():
        tensor = tensor.nan_to_num(123.25, torch.inf, -torch.inf)
    return tensor.contiguous().flatten().view(torch.uint8)


def assert_same_bits(ours, plain):
    ours, plain = tree_leaves(ours), tree_leaves(plain)
    assert len(ours) == len(plain)
    for number, (a, b) in enumerate(zip(ours, plain, strict=True)):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        assert torch.equal(bits(a), bits(b)), f"result {number} differs"


def kernels_of(function, *inputs):
    """Its results, and the names of the kernels that it launched."""
    with torch.ingot.profiler.profile() as profile:
        results = function(*inputs)
    return results, [event.name for event in profile.events()]


def compare(function, *inputs):
    """Checks that fusion changes no bit of the results or of the inputs, and returns the fused run's kernels."""
    runs = []
    for mode in OFF, FORCED:
        copies = torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: x.clone(), inputs)
        _C.set_fusion_mode(mode)
        torch.manual_seed(0)
        results, kernels = kernels_of(function, *copies)
        runs.append((results, copies))
    assert_same_bits(runs[1], runs[0])
    return kernels
