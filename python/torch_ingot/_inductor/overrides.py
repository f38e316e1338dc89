"""Inductor's pointwise operations as Metal text, with the results of our eager kernels."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy
import torch
from torch._inductor.codegen.mps import MetalOverrides
from torch._inductor.virtualized import V

from torch_ingot._inductor.printer import METAL_TYPES, OPAQUE_DTYPES, compute_dtype, literal
from torch_ingot._inductor.variables import Variable
from torch_ingot._inductor.vectorization import Pattern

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


def _functor(name: str, header: str, *values: Value, extra: str = "") -> str:
    """Calls one of the eager kernels' functors."""
    V.kernel.includes[f"kernels/functors/{header}.h"] = None
    return _call(f"{name}()", *values, extra=extra)


def _division(name: str, a: Value, b: Value) -> str:
    return _functor(name, "binary", a, b, extra="" if _is_float(a, b) else f", &{V.kernel.deferred_error()}")


def _random(draw: str, seed: Variable, offset: Variable) -> str:
    shift = "lane.packed ? lane.number : -1" if offset.pattern is Pattern.CONTIGUOUS else "-1"
    return f"random<{draw}>({seed}, {offset}, {shift})"


class Overrides(MetalOverrides):
    @staticmethod
    def constant(value: float, dtype: torch.dtype) -> str:
        return literal(value, dtype)

    @staticmethod
    def to_dtype(x: Value, dtype: torch.dtype, src_dtype: Any = None, use_compute_types: bool = True) -> str:
        held = x.dtype if isinstance(x, Variable) else None
        if held != dtype and not OPAQUE_DTYPES.isdisjoint((held, dtype)):
            raise NotImplementedError(
                f"torch.compile: the ingot device's fused kernels cannot convert {held} to {dtype}"
            )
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
        return f"{a} + {b}" if _is_float(a, b) else _functor("Add", "binary", a, b)

    @staticmethod
    def sub(a: Value, b: Value) -> str:
        return f"{a} - {b}" if _is_float(a, b) else _functor("Sub", "binary", a, b)

    @staticmethod
    def mul(a: Value, b: Value) -> str:
        return f"{a} * {b}" if _is_float(a, b) else _functor("Mul", "binary", a, b)

    mul_rn = mul

    @staticmethod
    def fma(a: Value, b: Value, c: Value) -> str:
        return f"{a} * {b} + {c}" if _is_float(a, b, c) else _functor("AddScaled", "binary", c, a, b)

    @staticmethod
    def neg(x: Value) -> str:
        return _functor("Neg", "unary", x)

    @staticmethod
    def abs(x: Value) -> str:
        return _functor("Abs", "unary", x)

    @staticmethod
    def sign(x: Value) -> str:
        return _functor("Sign", "unary", x)

    @staticmethod
    def signbit(x: Value) -> str:
        return _functor("SignBit", "compare", x)

    @staticmethod
    def int_truediv(a: Value, b: Value) -> str:
        return f"Real({a}) / Real({b})"

    @staticmethod
    def floordiv(a: Value, b: Value) -> str:
        return _division("DivFloor", a, b)

    @staticmethod
    def truncdiv(a: Value, b: Value) -> str:
        return _division("DivTrunc", a, b)

    @staticmethod
    def fmod(a: Value, b: Value) -> str:
        return _division("Fmod", a, b)

    mod = fmod

    @staticmethod
    def remainder(a: Value, b: Value) -> str:
        return _division("Remainder", a, b)

    @staticmethod
    def pow(a: Value, b: Value) -> str:
        return _functor("Pow", "binary", a, b)

    @staticmethod
    def maximum(a: Value, b: Value) -> str:
        return _call("maximum", a, b)

    @staticmethod
    def minimum(a: Value, b: Value) -> str:
        return _call("minimum", a, b)

    @staticmethod
    def logical_xor(a: Value, b: Value) -> str:
        return _functor("LogicalXor", "compare", a, b)

    @staticmethod
    def bitwise_not(x: Value) -> str:
        return _functor("BitwiseNot", "bitwise", x)

    @staticmethod
    def bitwise_left_shift(x: Value, count: Value) -> str:
        return _functor("ShiftLeft", "bitwise", x, count)

    @staticmethod
    def bitwise_right_shift(x: Value, count: Value) -> str:
        return _functor("ShiftRight", "bitwise", x, count)

    @staticmethod
    def lgamma(x: Value) -> str:
        return _functor("Lgamma", "special/gamma", x)

    @staticmethod
    def erfinv(x: Value) -> str:
        return _functor("Erfinv", "special/error_function", x)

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
