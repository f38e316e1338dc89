"""Range analysis of a kernel's index arithmetic, which runs in 32 bits only if every intermediate value fits."""

from collections.abc import Callable

import sympy
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv, Identity, Max, Min, Mod, ModularIndexing, PythonMod

_UNBOUNDED = sympy.Integer(2**63)


class IndexRange:
    """Bounds are expressions of the graph's sizes, which each call evaluates, so they need no guards."""

    def __init__(self, loop_bound: Callable[[sympy.Symbol], sympy.Expr | None]) -> None:
        """`loop_bound` gives the greatest value of a symbol that varies within a launch, and None for the others."""
        self._loop_bound = loop_bound
        self._offsets: dict[sympy.Expr, sympy.Expr] = {}  # the greatest constant term beside each variable part

    def add(self, expression: sympy.Expr) -> sympy.Expr:
        """Covers the expression and every step towards it, and returns a bound on its magnitude."""
        bound = self._magnitude(V.graph.sizevars.remove_precomputed_replacements(sympy.sympify(expression)))
        offset, variable = sympy.expand(bound).as_coeff_Add()
        self._offsets[variable] = max(offset, self._offsets.get(variable, offset))
        return bound

    def largest(self) -> sympy.Expr:
        bounds = [variable + offset for variable, offset in self._offsets.items()]
        return bounds[0] if len(bounds) == 1 else Max(*bounds, evaluate=False)

    def _is_invariant(self, expression: sympy.Expr) -> bool:
        return all(self._loop_bound(symbol) is None for symbol in expression.free_symbols)

    def _magnitude(self, expression: sympy.Expr) -> sympy.Expr:
        """The bound of a sum or a product covers its partial results. Other operations add their operands."""
        if isinstance(expression, Identity):
            return self._magnitude(expression.args[0])
        if not expression.is_integer:  # a condition or a float
            for operand in expression.args:
                self.add(operand)
            return sympy.S.Zero
        if isinstance(expression, sympy.Symbol) and (bound := self._loop_bound(expression)) is not None:
            return V.graph.sizevars.remove_precomputed_replacements(bound)
        if isinstance(expression, sympy.Add | sympy.Mul):
            return expression.func(*map(self._magnitude, expression.args))
        if isinstance(expression, sympy.Pow) and expression.exp.is_Integer:
            return self._magnitude(expression.base) ** expression.exp

        operands = [self.add(operand) for operand in expression.args]
        if self._is_invariant(expression):
            return expression if expression.is_nonnegative else sympy.Abs(expression)
        if isinstance(expression, FloorDiv):
            divisor = expression.args[1]
            is_known = self._is_invariant(divisor) and divisor.is_positive
            return FloorDiv(operands[0] + 1, divisor) + 1 if is_known else operands[0]
        if isinstance(expression, ModularIndexing | Mod | PythonMod):
            return operands[-1]
        if (
            isinstance(expression, Min | Max | sympy.Min | sympy.Max | sympy.Abs)
            or type(expression).__name__ == "Where"
        ):
            return sympy.Add(*operands)
        return _UNBOUNDED
