"""Random tensors that are the same on every device, although each device has a generator of its own."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten

# Primes, so that the rows of a larger tensor do not repeat. The sorting rows fit in one period.
_PERIOD, _SMALL_PERIOD = 16_777_259, 1_048_583


@functools.cache
def _table(draw: Callable[..., torch.Tensor], period: int, device: str) -> torch.Tensor:
    return draw(period, generator=torch.Generator().manual_seed(period), device="cpu").to(device)


def _with_defaults(given: Sequence[float], defaults: Sequence[float]) -> list[float]:
    return [*given, *defaults[len(given) :]]


class SameRandomData(TorchDispatchMode):
    """Serves normal, uniform and integer draws from tables that the CPU made once.

    Weights are thus initialised on the device, at the speed of a copy, by the model's own code.
    """

    def __init__(self, device: str, small: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        period = _SMALL_PERIOD if small else _PERIOD
        self._normal, self._uniform = _table(torch.randn, period, device), _table(torch.rand, period, device)
        self._position = 0

    def _fill(self, tensor: torch.Tensor, table: torch.Tensor, scale: float, shift: float) -> torch.Tensor:
        target = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        pieces, missing = [table[:0]], target.numel()
        while missing:
            pieces.append(table[self._position : self._position + missing])
            missing -= len(pieces[-1])
            self._position = (self._position + len(pieces[-1])) % len(table)
        values = torch.cat(pieces).mul_(scale)
        if not target.is_floating_point():
            values.floor_().clamp_(max=scale - 1)  # the product may round up to the bound
        target.copy_(values.add_(shift).view(target.shape))
        return tensor

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        op = getattr(func, "overloadpacket", None)
        if op is aten.normal_:
            mean, deviation = _with_defaults(args[1:], [0, 1])
            return self._fill(args[0], self._normal, deviation, mean)
        if op is aten.uniform_:
            low, high = _with_defaults(args[1:], [0, 1])
            return self._fill(args[0], self._uniform, high - low, low)
        result = func(*args, **kwargs or {})
        if op in (aten.randn, aten.randn_like):
            return self._fill(result, self._normal, 1, 0)
        if op in (aten.rand, aten.rand_like):
            return self._fill(result, self._uniform, 1, 0)
        if op in (aten.randint, aten.randint_like):
            low, high = [0, *(bound for bound in args if isinstance(bound, int))][-2:]
            return self._fill(result, self._uniform, high - low, low)
        return result
