"""Whether two sides computed the same thing, judged from a sample of their results."""

import math

import torch
from torch.utils._pytree import tree_leaves

Sample = list[list[float]]
_SAMPLE_SIZE = 256


def _spread_over(tensor: torch.Tensor) -> list[float]:
    flat = tensor.detach().reshape(-1)
    step = len(flat) // _SAMPLE_SIZE + 1
    while math.gcd(step, len(flat)) > 1 and len(flat):  # or else it would visit only a few columns
        step += 1
    values = flat[::step].contiguous().cpu()
    return (torch.view_as_real(values) if values.is_complex() else values).double().flatten().tolist()


def sample(result: object) -> Sample:
    """Some elements of each tensor. Indices that come with values are left out, since ties may break either way."""
    leaves = [torch.tensor(leaf) if isinstance(leaf, float) else leaf for leaf in tree_leaves(result)]
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
    values = [tensor for tensor in tensors if tensor.is_floating_point() or tensor.is_complex()]
    return [_spread_over(tensor) for tensor in values or tensors]


def _relative_distance(ours: list[float], theirs: list[float]) -> float:
    if len(ours) != len(theirs):
        return math.inf
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if not (a == b and math.isinf(a))]
    distance = math.hypot(*(a - b for a, b in pairs))
    if not math.isfinite(distance):  # NaN counts even on both sides: such a row does not time real work
        return math.inf
    return distance and distance / max(math.hypot(*values) for values in zip(*pairs, strict=True))


def difference(ours: Sample, theirs: Sample) -> float:
    """The largest relative Euclidean distance between two corresponding tensors."""
    return max(map(_relative_distance, ours, theirs), default=0) if len(ours) == len(theirs) else math.inf
