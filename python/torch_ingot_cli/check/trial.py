"""What a case of the self-test is, and how its results on the device and on the CPU are compared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

Results = Mapping[str, Tensor]

# About ten ulps of the largest element. Float32 gets more, as it accumulates sums of thousands of terms.
_TOLERANCES = {torch.float64: 1e-11, torch.float32: 2e-5, torch.float16: 5e-3, torch.bfloat16: 4e-2}


class Side:
    """Makes a case's inputs, which have the same values on the device and on the CPU. The CPU has them in double."""

    def __init__(self, device: str, dtype: torch.dtype) -> None:
        self.device = device
        self.is_reference = device == "cpu"
        self.dtype = torch.float64 if self.is_reference else dtype
        self._precision = dtype
        self._random = torch.Generator().manual_seed(0)

    def take(self, values: Tensor) -> Tensor:
        if values.is_floating_point():
            values = values.to(self._precision).to(self.dtype)
        return values.to(self.device)

    def floats(self, *shape: int, scale: float = 1) -> Tensor:
        return self.take(torch.randn(shape, generator=self._random, dtype=torch.float64) * scale)

    def integers(self, low: int, high: int, *shape: int) -> Tensor:
        return self.take(torch.randint(low, high, shape, generator=self._random))

    def both_ways(self, name: str, function: Callable[..., Tensor], *inputs: Tensor) -> dict[str, Tensor]:
        """The function's result, and its gradients."""
        leaves = [x.detach().requires_grad_() for x in inputs]
        result = function(*leaves)
        gradients = torch.autograd.grad(result, leaves, self.floats(*result.shape))
        return {name: result.detach()} | {f"{name}, gradient {i}": x for i, x in enumerate(gradients)}


@dataclass(frozen=True)
class Case:
    name: str
    compute: Callable[[Side], Results]
    dtype: torch.dtype = torch.float32
    # The default follows the dtype. Integers must always be equal.
    tolerance: float | None = None
    # Whether errors are relative to each element, and not to the largest as for ops that sum.
    pointwise: bool = False
    feature: str | None = None


def _mismatch(case: Case, ours: Tensor, theirs: Tensor) -> str | None:
    if ours.shape != theirs.shape:
        return f"the shape is {list(ours.shape)}, not {list(theirs.shape)}"
    if theirs.is_complex():
        ours, theirs = torch.view_as_real(ours), torch.view_as_real(theirs)
    if theirs.is_floating_point():
        tolerance = _TOLERANCES[case.dtype] if case.tolerance is None else case.tolerance
        scale = 0.1 if case.pointwise else theirs.nan_to_num(0, 0, 0).abs().max().item()
        ours, theirs = ours.double(), theirs.double()
        agrees = torch.isclose(ours, theirs, tolerance if case.pointwise else 0, tolerance * scale, equal_nan=True)
    else:
        agrees = ours == theirs
    if agrees.all():
        return None
    wrong = (~agrees).nonzero()
    first = tuple(wrong[0].tolist())
    return (
        f"{len(wrong)} of {agrees.numel()} differ; "
        f"at {list(first)} the device has {ours[first].item()!r} and the CPU {theirs[first].item()!r}"
    )


def differences(case: Case, device: str) -> list[str]:
    """A line for each result that the device gets wrong."""
    ours, theirs = (case.compute(Side(where, case.dtype)) for where in (device, "cpu"))
    found = {name: _mismatch(case, ours[name].detach().cpu(), theirs[name].detach()) for name in theirs}
    return [f"{name}: {text}" for name, text in found.items() if text]
