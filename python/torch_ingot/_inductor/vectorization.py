"""Uniformity and contiguity analysis, which finds the accesses that can be vector loads and stores of a pack."""

import enum
from typing import Any

import sympy
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv, Identity, ModularIndexing
from torch.utils._sympy.symbol import SymT, symbol_is_type

from torch_ingot._C import VECTOR_WIDTH

SIZE_SYMBOLS = (SymT.SIZE, SymT.PRECOMPUTED_SIZE, SymT.UNBACKED_INT)


class Pattern(enum.Enum):
    """How a value changes over the lanes of a pack."""

    UNIFORM = enum.auto()
    CONTIGUOUS = enum.auto()  # up by one, from a multiple of VECTOR_WIDTH
    VARYING = enum.auto()


def hint(size: sympy.Expr) -> int:
    """The size as the graph was traced, or a large one where it depends on data."""
    return int(V.graph.sizevars.optimization_hint(size, fallback=4096))


def _is_size(expression: sympy.Expr) -> bool:
    return all(symbol_is_type(symbol, SIZE_SYMBOLS) for symbol in expression.free_symbols)


class Vectorization:
    """Patterns along one axis of a kernel, where packs start at multiples of VECTOR_WIDTH."""

    def __init__(self, kernel: Any, axis: Any) -> None:
        self._kernel = kernel
        self._axis = axis
        # Dynamic sizes that are assumed to be multiples of VECTOR_WIDTH. A call where one is not runs without packs.
        self.assumed: dict[sympy.Expr, None] = {}

    def pattern(self, index: sympy.Expr) -> Pattern:
        if isinstance(index, sympy.Symbol):
            return self._symbol_pattern(index)
        if isinstance(index, Identity):
            return self.pattern(index.args[0])
        changing = [part for part in index.args if self.pattern(part) is not Pattern.UNIFORM]
        if not changing:
            return Pattern.UNIFORM
        if len(changing) > 1 or self.pattern(changing[0]) is not Pattern.CONTIGUOUS:
            return Pattern.VARYING
        if isinstance(index, sympy.Add):
            return Pattern.CONTIGUOUS if self._is_multiple(index - changing[0]) else Pattern.VARYING
        if isinstance(index, FloorDiv | ModularIndexing) and changing[0] == index.args[0]:
            return self._digit_pattern(*index.args[1:])
        return Pattern.VARYING

    def _symbol_pattern(self, symbol: sympy.Symbol) -> Pattern:
        if symbol_is_type(symbol, SymT.TMP):
            same = self._kernel.cse.varname_map[symbol.name].pattern is Pattern.UNIFORM
            return Pattern.UNIFORM if same else Pattern.VARYING
        entry = self._kernel.range_tree_nodes.get(symbol)
        if entry is None or entry.root is not self._axis:
            return Pattern.UNIFORM
        return self._digit_pattern(entry.divisor, entry.length if wraps(entry) else None)

    def _digit_pattern(self, divisor: sympy.Expr, modulus: sympy.Expr | None = None) -> Pattern:
        """Of `contiguous / divisor % modulus`."""
        if divisor != 1:
            return Pattern.UNIFORM if self._is_multiple(divisor) else Pattern.VARYING
        return Pattern.CONTIGUOUS if modulus is None or self._is_multiple(modulus) else Pattern.VARYING

    def _is_multiple(self, value: sympy.Expr) -> bool:
        value = sympy.sympify(value)
        if isinstance(value, Identity):
            return self._is_multiple(value.args[0])
        if _is_size(value):
            if V.graph.sizevars.statically_known_multiple_of(value, VECTOR_WIDTH):
                return True
            if value.is_number or hint(value) % VECTOR_WIDTH != 0:
                return False
            self.assumed[value] = None
            return True
        if not isinstance(value, sympy.Add | sympy.Mul):
            return False
        size = value.func(*(part for part in value.args if _is_size(part)))
        others = [part for part in value.args if not _is_size(part)]
        if isinstance(value, sympy.Mul):
            return self._is_multiple(size)
        return self._is_multiple(size) and all(map(self._is_multiple, others))


def wraps(entry: Any) -> bool:
    """Whether a part of an axis starts again before the axis ends."""
    return not V.graph.sizevars.statically_known_equals(entry.divisor * entry.length, entry.root.numel)
