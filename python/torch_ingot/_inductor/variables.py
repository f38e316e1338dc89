"""The values inside a generated kernel."""

from typing import Any

import sympy
import torch
from torch._inductor.codegen.common import CSE, CSEVariable
from torch._inductor.virtualized import V

from torch_ingot._C import VECTOR_WIDTH
from torch_ingot._inductor.printer import METAL_TYPES, OPAQUE_DTYPES
from torch_ingot._inductor.vectorization import Pattern


class Variable(CSEVariable):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.pattern = Pattern.UNIFORM
        self.in_sweep: bool = V.kernel.in_sweep
        # Whether it is an index that was checked, and so is -1 where that failed.
        self.is_checked = False
        self.constant: float | None = None
        self.limit: sympy.Expr | None = None  # of an index, the size of what it indexes
        # Inductor's value ranges ignore NaN and integer overflow, so they hold only where neither can have occurred.
        self.has_true_bounds = False

    def update_on_args(self, name: str, args: Any, kwargs: Any) -> None:
        if name == "constant":
            self.constant = args[0]
        operands = [value for value in args if isinstance(value, Variable)]
        self.has_true_bounds = name != "masked" and self._fits_dtype() and all(v.has_true_bounds for v in operands)
        changing = [value for value in operands if value.pattern is not Pattern.UNIFORM]
        if changing and self not in changing and not _splits_between_packs(name, args):
            stays_contiguous = name == "to_dtype" and self.dtype in (torch.int32, torch.int64)
            self.pattern = changing[0].pattern if stays_contiguous else Pattern.VARYING

    def _fits_dtype(self) -> bool:
        if self.bounds.is_bool or self.dtype is None or self.dtype in (torch.bool, *OPAQUE_DTYPES):
            return self.dtype == torch.bool
        limits = torch.finfo(self.dtype) if self.dtype.is_floating_point else torch.iinfo(self.dtype)
        return bool(limits.min <= self.bounds.lower and self.bounds.upper <= limits.max)


def _splits_between_packs(name: str, args: Any) -> bool:
    """Such comparisons are the masks of `cat` and `pad`."""
    if name not in ("lt", "ge") or not all(isinstance(value, Variable) for value in args):
        return False
    position, bound = args
    return position.pattern is Pattern.CONTIGUOUS and bound.constant is not None and bound.constant % VECTOR_WIDTH == 0


class Variables(CSE[Variable, Any]):
    """Declares each variable with its dtype, which undoes C++'s promotion of small integers."""

    def generate(self, *args: Any, dtype: torch.dtype | None = None, is_index: bool = False, **kwargs: Any) -> Variable:
        self.prefix = f"const {'Index' if is_index else METAL_TYPES[dtype] if dtype else 'auto'} "
        return super().generate(*args, dtype=dtype, **kwargs)

    def augment_key(self, cache_key: str) -> Any:
        # A value from within a sweep does not exist outside it.
        return cache_key, self.prefix, V.kernel.in_sweep
