"""Inductor's pointwise operations as Metal text, with the results of our eager kernels."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy
import torch
from torch._inductor.codegen.mps import MetalOverrides
from torch._inductor.virtualized import V

from torch_ingot._inductor.packing import Pattern
from torch_ingot._inductor.printer import METAL_TYPES, compute_dtype, literal
from torch_ingot._inductor.variables import Variable

Value = Variable | float


def _common_dtype(*values: Value) -> torch.dtype:
    dtypes = [value.dtype for value in values if isinstance(value, Variable) and value.dtype is not None]
    return compute_dtype(reduce(torch.promote_types, dtypes))


def _cast(value: Value, dtype: torch.dtype) -> str:
    if not isinstance(value, Variable):
        return literal(value, dtype)
    return str(value) if value.dtype == dtype else f"cast<{METAL_TYPES[dtype]}>({value})"


def _call(function: str, *values: Value, extra: str = "") -> str:
    dtype = _common_dtype(*values)
    return f"{function}({', '.join(_cast(value, dtype) for value in values)}{extra})"


def _float_call(function: str, *values: Value) -> str:
    dtype = torch.promote_types(_common_dtype(*values), torch.float32)
    return f"{function}({', '.join(_cast(value, dtype) for value in values)})"


def _is_float(*values: Value) -> bool:
    return _common_dtype(*values).is_floating_point


def _division(function: str, a: Value, b: Value) -> str:
    return _call(function, a, b, extra=f", {V.kernel.fault()}")


def _functor(name: str, file: str) -> str:
    """One of the eager kernels' functors."""
    V.kernel.includes[f"kernels/functors/{file}.h"] = None
    return f"{name}()"


def _random(draw: str, seed: Variable, offset: Variable) -> str:
    shift = "lane.packed ? lane.number : -1" if offset.pattern is Pattern.COUNTING else "-1"
    return f"random<{draw}>({seed}, {offset}, {shift})"


class Overrides(MetalOverrides):
    @staticmethod
    def constant(value: float, dtype: torch.dtype) -> str:
        return literal(value, dtype)

    @staticmethod
    def to_dtype(x: Value, dtype: torch.dtype, src_dtype: Any = None, use_compute_types: bool = True) -> str:
        # A 16-bit float is rounded here, as in eager mode, and then held as a float.
        return f"cast<{METAL_TYPES[dtype]}>({x})"

    @staticmethod
    def to_dtype_bitcast(x: Value, dtype: torch.dtype, src_dtype: torch.dtype) -> str:
        source, target = ("uchar" if d == torch.bool else METAL_TYPES[d] for d in (src_dtype, dtype))
        return f"as_type<{target}>({source}({x}))"

    @staticmethod
    def index_expr(expr: sympy.Expr, dtype: torch.dtype) -> Any:
        return V.kernel.index_value(expr, dtype)

    value_expr = index_expr

    @staticmethod
    def masked(mask: Variable, body: Callable[[], Variable], other: float) -> Any:
        return V.kernel.masked(mask, body, other)

    @staticmethod
    def where(condition: Value, a: Value, b: Value) -> str:
        dtype = _common_dtype(a, b)
        return f"{condition} ? {_cast(a, dtype)} : {_cast(b, dtype)}"

    @staticmethod
    def add(a: Value, b: Value) -> str:
        return f"{a} + {b}" if _is_float(a, b) else _call("add", a, b)

    @staticmethod
    def sub(a: Value, b: Value) -> str:
        return f"{a} - {b}" if _is_float(a, b) else _call("subtract", a, b)

    @staticmethod
    def mul(a: Value, b: Value) -> str:
        return f"{a} * {b}" if _is_float(a, b) else _call("multiply", a, b)

    mul_rn = mul

    @staticmethod
    def fma(a: Value, b: Value, c: Value) -> str:
        return f"{a} * {b} + {c}" if _is_float(a, b, c) else f"add({_call('multiply', a, b)}, {c})"

    @staticmethod
    def neg(x: Value) -> str:
        return _call("negate", x)

    @staticmethod
    def abs(x: Value) -> str:
        return f"fabs({x})" if _is_float(x) else f"{x} < 0 ? negate({x}) : {x}"

    @staticmethod
    def sign(x: Value) -> str:
        return f"int({x} > 0) - int({x} < 0)"

    @staticmethod
    def signbit(x: Value) -> str:
        return f"signbit({x})" if _is_float(x) else f"{x} < 0"

    @staticmethod
    def int_truediv(a: Value, b: Value) -> str:
        return f"Real({a}) / Real({b})"

    @staticmethod
    def floordiv(a: Value, b: Value) -> str:
        if _is_float(a, b):
            return _call(_functor("DivFloor", "binary"), a, b)
        return _division("floored_quotient", a, b)

    @staticmethod
    def truncdiv(a: Value, b: Value) -> str:
        return f"trunc({a} / {b})" if _is_float(a, b) else _division("truncated_quotient", a, b)

    @staticmethod
    def fmod(a: Value, b: Value) -> str:
        return _call("fmod", a, b) if _is_float(a, b) else _division("truncated_remainder", a, b)

    mod = fmod

    @staticmethod
    def remainder(a: Value, b: Value) -> str:
        return f"floor_remainder({Overrides.fmod(a, b)}, {_cast(b, _common_dtype(a, b))})"

    @staticmethod
    def pow(a: Value, b: Value) -> str:
        return _call("pow" if _is_float(a, b) else _functor("Pow", "binary"), a, b)

    @staticmethod
    def maximum(a: Value, b: Value) -> str:
        return _call("maximum", a, b)

    @staticmethod
    def minimum(a: Value, b: Value) -> str:
        return _call("minimum", a, b)

    @staticmethod
    def logical_xor(a: Value, b: Value) -> str:
        return f"bool({a}) != bool({b})"

    @staticmethod
    def bitwise_not(x: Value) -> str:
        return f"!{x}" if _common_dtype(x) == torch.bool else f"~{x}"

    @staticmethod
    def bitwise_left_shift(x: Value, count: Value) -> str:
        return _call("shift_left", x, count)

    @staticmethod
    def bitwise_right_shift(x: Value, count: Value) -> str:
        return _call("shift_right", x, count)

    @staticmethod
    def lgamma(x: Value) -> str:
        return _float_call(_functor("Lgamma", "special/gamma"), x)

    @staticmethod
    def erfinv(x: Value) -> str:
        return _float_call(_functor("Erfinv", "special/error_function"), x)

    @staticmethod
    def ldexp(x: Value, exponent: Value) -> str:
        return f"ldexp({x}, int(clamp(long({exponent}), -4096L, 4096L)))"

    @staticmethod
    def load_seed(name: str, offset: int) -> str:
        # As an argument, the offset lets the layers of a model share their kernels.
        return f"{V.kernel.args.input(name)}[{V.kernel.args.seed_offset('seed_offset', offset)}]"

    @staticmethod
    def rand(seed: Variable, offset: Variable) -> str:
        return f"unit_interval({_random('RandomBits<uint>', seed, offset)})"

    @staticmethod
    def randn(seed: Variable, offset: Variable) -> str:
        return _random("StandardNormal<float>", seed, offset)

    @staticmethod
    def randint64(seed: Variable, offset: Variable, low: Value, high: Value) -> str:
        return f"ulong({low}) + {_random('RandomBits<ulong>', seed, offset)} % (ulong({high}) - ulong({low}))"


def _define_by_library(name: str) -> None:
    setattr(Overrides, name, staticmethod(lambda *values: _float_call(name, *values)))


def _define_rounding(name: str, function: str) -> None:
    setattr(Overrides, name, staticmethod(lambda x: f"{function}({x})" if _is_float(x) else str(x)))


for _name in (
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "sin", "sinh", "tan", "tanh"),
    *("exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "erf", "erfc", "sigmoid"),
    *("copysign", "hypot", "isinf", "isnan", "rsqrt", "sqrt"),
):
    _define_by_library(_name)
for _name, _function in {"ceil": "ceil", "floor": "floor", "round": "rint", "trunc": "trunc"}.items():
    _define_rounding(_name, _function)
