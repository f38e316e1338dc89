"""Types, numbers and index expressions as Metal text."""

import math
from typing import Any

import sympy
import torch
from torch._inductor.codegen.mps import MetalExprPrinter
from torch._subclasses.fake_tensor import unset_fake_temporarily

# Float8 and its like, which kernels only move and reinterpret.
OPAQUE_DTYPES = {getattr(torch, name) for name in dir(torch) if name.startswith(("float8_", "float4_"))}
# `Real` is double. On a device without it, Python's scalars are computed in float, and only copies keep double.
METAL_TYPES = {
    torch.bool: "bool",
    torch.int8: "char",
    torch.int16: "short",
    torch.int32: "int",
    torch.int64: "long",
    torch.uint8: "uchar",
    torch.uint16: "ushort",
    torch.uint32: "uint",
    torch.uint64: "ulong",
    torch.float16: "half",
    torch.bfloat16: "bfloat",
    torch.float32: "float",
    torch.float64: "Real",
    **dict.fromkeys(OPAQUE_DTYPES, "uchar"),
}


def is_computable(dtype: torch.dtype) -> bool:
    return dtype in METAL_TYPES and dtype not in OPAQUE_DTYPES


def compute_dtype(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def literal(value: float, dtype: torch.dtype) -> str:
    dtype = compute_dtype(dtype)
    name = METAL_TYPES[dtype]
    if dtype == torch.bool:
        return "true" if value else "false"
    if dtype in OPAQUE_DTYPES:
        with unset_fake_temporarily():
            return f"uchar({torch.tensor(value, dtype=dtype, device='cpu').view(torch.uint8).item()})"
    if not math.isfinite(value):
        return f"cast<{name}>({'NAN' if math.isnan(value) else 'INFINITY' if value > 0 else '-INFINITY'})"
    if dtype.is_floating_point:
        return f"{name}({float(value)!r}L)"
    return f"{name}({int(value)})" if abs(value) < 2**63 else f"{name}({int(value) % 2**64}UL)"


class Printer(MetalExprPrinter):
    """Computes in `integer`, which is "Index" or "long". Sizes come as long, and other symbols as Index."""

    def __init__(self, integer: str) -> None:
        super().__init__()
        self._integer = integer

    def _call(self, function: str, expression: sympy.Expr, cast: str = "") -> str:
        return f"{function}({', '.join(f'{cast}({self._print(argument)})' for argument in expression.args)})"

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        is_size = symbol.name.startswith("ks")
        stays = symbol.is_integer is not True or is_size == (self._integer == "long")
        return str(symbol.name) if stays else f"{self._integer}({symbol.name})"

    def _print_FloorDiv(self, expression: sympy.Expr) -> str:
        a, b = expression.args
        if not (a.is_integer and b.is_integer):
            return f"floor(Real({self._print(a)}) / Real({self._print(b)}))"
        return self._call("floor_divide", expression)

    def _print_ModularIndexing(self, expression: sympy.Expr) -> str:
        value, divisor, modulus = map(self._print, expression.args)
        return f"(({value}) / ({divisor}) % ({modulus}))"

    def _print_PythonMod(self, expression: sympy.Expr) -> str:
        return self._call("floor_modulo", expression)

    def _print_Min(self, expression: sympy.Expr) -> str:
        return self._fold("min", expression)

    def _print_Max(self, expression: sympy.Expr) -> str:
        return self._fold("max", expression)

    def _fold(self, function: str, expression: sympy.Expr) -> str:
        cast = self._integer if expression.is_integer else "Real"
        text, *others = (f"{cast}({self._print(argument)})" for argument in expression.args)
        for other in others:
            text = f"{function}({text}, {other})"
        return text

    def _print_Where(self, expression: sympy.Expr) -> str:
        return "({} ? {} : {})".format(*(f"({self._print(argument)})" for argument in expression.args))

    def _print_And(self, expression: sympy.Expr) -> str:
        return f"({' && '.join(f'({self._print(argument)})' for argument in expression.args)})"

    def _print_Or(self, expression: sympy.Expr) -> str:
        return f"({' || '.join(f'({self._print(argument)})' for argument in expression.args)})"

    def _print_BooleanTrue(self, _: sympy.Expr) -> str:
        return "true"

    def _print_BooleanFalse(self, _: sympy.Expr) -> str:
        return "false"

    def _print_Float(self, number: sympy.Expr) -> str:
        return literal(float(number), torch.float64)

    _print_Rational = _print_Infinity = _print_NegativeInfinity = _print_NaN = _print_Float

    def _print_ToFloat(self, expression: sympy.Expr) -> str:
        return self._call("Real", expression)

    def _print_IntTrueDiv(self, expression: sympy.Expr) -> str:
        return "(Real({}) / Real({}))".format(*map(self._print, expression.args))

    def _print_Pow(self, expression: sympy.Expr) -> str:
        if expression.exp.is_Integer and expression.exp >= 0:
            return f"({super()._print_Pow(expression)})"
        return self._call("pow", expression, "Real")

    def _print_FloatPow(self, expression: sympy.Expr) -> str:
        return self._call("pow", expression, "Real")

    def _print_PowByNatural(self, expression: sympy.Expr) -> str:
        return self._call("Pow()", expression, "long")

    def _print_TruncToFloat(self, expression: sympy.Expr) -> str:
        return self._call("trunc", expression, "Real")

    def _print_RoundDecimal(self, expression: sympy.Expr) -> str:
        number, digits = expression.args
        return f"(rint(Real({self._print(number)}) * Real(1e{digits}L)) / Real(1e{digits}L))"

    def _rounded(self, function: str, expression: sympy.Expr) -> str:
        return f"{self._integer}({self._call(function, expression, 'Real')})"

    def _print_floor(self, expression: sympy.Expr) -> str:
        return self._rounded("floor", expression)

    def _print_ceiling(self, expression: sympy.Expr) -> str:
        return self._rounded("ceil", expression)

    def _print_TruncToInt(self, expression: sympy.Expr) -> str:
        return self._rounded("trunc", expression)

    def _print_RoundToInt(self, expression: sympy.Expr) -> str:
        return self._rounded("rint", expression)

    _print_FloorToInt = _print_floor
    _print_CeilToInt = _print_ceiling

    def _print(self, expression: Any, **options: Any) -> str:
        prefix, _, function = type(expression).__name__.partition("_")
        if prefix == "OpaqueUnaryFn":
            return self._call(function, expression, "Real")
        return str(super()._print(expression, **options))
