"""Turns the loads, stores and reductions of fused nodes into stages of Metal code, which source.py assembles."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import sympy
import torch
from torch._inductor.codegen.common import CSEProxy, DeferredLine
from torch._inductor.codegen.mps import MetalKernel
from torch._inductor.utils import IndentedBuffer, generate_assert, sympy_index_symbol
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet
from torch.utils._sympy.functions import Max
from torch.utils._sympy.symbol import SymT, symbol_is_type

from torch_ingot._C import FusedPlan
from torch_ingot._inductor.index_range import IndexRange
from torch_ingot._inductor.moments import NORM_REDUCTION
from torch_ingot._inductor.overrides import Overrides
from torch_ingot._inductor.printer import METAL_TYPES, Printer, compute_dtype, literal
from torch_ingot._inductor.signature import is_on_host
from torch_ingot._inductor.source import Access, Source, Stage
from torch_ingot._inductor.target import Target
from torch_ingot._inductor.variables import Variable, Variables
from torch_ingot._inductor.vectorization import Pattern, Vectorization, hint

# The reducers of kernels/reduce/, by Inductor's names. moments.py explains the last three.
_REDUCERS = {
    "sum": "Sum",
    "prod": "Prod",
    "any": "Any",
    "max": "Max",
    "min": "Min",
    "argmax": "ArgMax",
    "argmin": "ArgMin",
    "welford_reduce": "Var",
    "welford_combine": "Var",
    NORM_REDUCTION: "Norm2",
}


class _Proxy(CSEProxy):
    # Inductor's version wraps a negative index before checking it, so the error would not name the user's index.
    def indirect_indexing(self, var: Any, size: Any, check: bool = True, wrap_neg: bool = True) -> sympy.Symbol:
        return V.kernel.checked_index(var, sympy.sympify(size), generate_assert(check), wrap_neg)


class Kernel(MetalKernel):
    """Inductor's Metal kernel, with the accesses and the reductions that a discrete GPU needs."""

    overrides = Overrides
    cse: Variables  # type: ignore[assignment]
    plan: FusedPlan
    source: Source

    def __init__(self, tiling: dict[str, sympy.Expr], **options: Any) -> None:
        super().__init__(tiling, **options)
        self.cse = Variables(suffix=";")
        self.device = V.graph.get_current_device_or_throw()
        self.target = Target.of(self.device)
        self.axes = {tree.prefix[0]: tree for tree in self.range_trees}
        self.swept = self.axes["r" if self.features.is_reduction() else "y" if "y" in self.axes else "x"]
        self.vectorization = Vectorization(self, self.swept)
        self.index_range = IndexRange(self._loop_bound)
        self.index_range.add(self.features.numel)

        self.stages: list[Stage] = []
        self.stage = Stage()
        # What a reduction kernel stores outside its sweeps, which one thread of each team does at the end.
        self.results = IndentedBuffer()
        self.accesses: list[Access] = []
        self.reducers: dict[str, str] = {}  # the name of each one's threadgroup memory
        self.includes: dict[str, None] = {}
        self.can_fail = False
        self.assertions: dict[str, None] = {}

        self._numbers = itertools.count()
        # By address, across sweeps, so that CSE finds a later sweep's load equal to an earlier one's.
        self._vector_loads: dict[str, str] = {}
        self._masks: list[Variable] = []
        self._checks: list[Variable] = []  # of indices that Inductor has folded into later accesses
        self._is_hoisting = False

    def __enter__(self) -> "Kernel":
        super().__enter__()
        self.exit_stack.enter_context(V.set_ops_handler(_Proxy(self, self.overrides())))
        return self

    @property
    def in_sweep(self) -> bool:
        return not self._is_hoisting and (self.inside_reduction or not self.features.is_reduction())

    def create_cse_var(self, *args: Any, **kwargs: Any) -> Variable:
        return Variable(*args, **kwargs)

    def dtype_to_str(self, dtype: torch.dtype) -> str:
        return METAL_TYPES[dtype]

    def index_to_str(self, index: sympy.Expr, integer: str = "Index") -> str:
        if integer == "Index":
            self.index_range.add(index)
        return str(Printer(integer).doprint(self.rename_indexing(index)))

    def _loop_bound(self, symbol: sympy.Symbol) -> sympy.Expr | None:
        if symbol_is_type(symbol, SymT.TMP):
            return self.cse.varname_map[symbol.name].limit
        entry = self.range_tree_nodes.get(symbol)
        return None if entry is None else entry.length - 1

    def codegen_iteration_ranges_entry(self, entry: Any) -> None:
        """`Source` defines each loop variable where it is used."""

    def deferred_error(self) -> str:
        self.can_fail = True
        return "error"

    def finalize_indexing(self, indices: Iterable[sympy.Expr]) -> None:
        outputs, length = hint(self.features.numel), hint(self.features.reduction_numel)
        if not self.features.is_reduction():
            self.plan = self.target.planner.pointwise(outputs, "y" in self.axes)
            return
        full = [index for index in indices if self._moves_along(index, "x") and self._moves_along(index, "r")]
        along_outputs, along_rows = (sum(self._stride(index, axis) == 1 for index in full) for axis in "xr")
        plan = self.target.planner.columns if along_outputs > along_rows else self.target.planner.rows
        self.plan = plan(outputs, length, self.swept.numel.is_number)

    def _moves_along(self, index: sympy.Expr, axis: str) -> bool:
        return not index.free_symbols.isdisjoint(self.axes[axis].var_list)

    def _stride(self, index: sympy.Expr, axis: str) -> int:
        start = {
            s: 0 for s in index.free_symbols if s in self.range_tree_nodes or not s.name.startswith(("s", "u", "p"))
        }
        step = {entry.symbol(): 1 for entry in self.axes[axis].nodes.values() if entry.divisor == 1}
        return abs(hint(sympy.expand(index.subs(start | step) - index.subs(start), identity=True)))

    def index_value(self, index: sympy.Expr, dtype: torch.dtype) -> Variable:
        index = self.prepare_indexing(index)
        text = self.index_to_str(index, "Index" if dtype == torch.int32 else "long")
        value = self.cse.generate(self.compute, f"cast<{METAL_TYPES[dtype]}>({text})", dtype=compute_dtype(dtype))
        value.pattern = self.vectorization.pattern(index)
        if value.pattern is Pattern.CONTIGUOUS and dtype not in (torch.int32, torch.int64):
            value.pattern = Pattern.VARYING
        if index.is_Integer:
            value.constant = int(index)
        return value

    def checked_index(self, index: Variable, size: sympy.Expr, check: bool, wraps: bool) -> sympy.Symbol:
        """Without `check` a bad index is not reported, but its access is still left out.

        Inductor trusts the indices of a backward pass, which here runs before the forward pass's error is raised.
        """
        bounds = index.bounds
        is_inside = bool(index.has_true_bounds and size.is_number and bounds.lower >= 0 and bounds.upper < size)
        function = f"{self.deferred_error()}.checked_index" if check and not is_inside else "checked_index"
        call = f"{function}<{str(wraps).lower()}>({index}, {self.index_to_str(size, 'long')})"
        text = str(index) if is_inside else call
        value = self.cse.generate(self.compute, text, dtype=torch.int64, is_index=True)
        value.limit = size if value.limit in (None, size) else Max(value.limit, size)
        self.index_range.add(size)
        value.is_checked = not is_inside
        value.pattern = Pattern.UNIFORM if index.pattern is Pattern.UNIFORM else Pattern.VARYING
        return sympy_index_symbol(value.name)

    def check_bounds(self, expr: sympy.Expr, size: sympy.Expr, lower: bool, upper: bool) -> None:
        if lower or upper:
            symbol = self.checked_index(
                self.index_value(expr, torch.int64), sympy.sympify(size), check=True, wraps=False
            )
            self._checks.append(self.cse.varname_map[symbol.name])

    def device_assert_async(self, cond: Any, msg: str) -> None:
        self.assertions[msg] = None
        self.compute.writeline(f"{self.deferred_error()}.require({cond}, ErrorCode::AssertionFailed);")

    def masked(self, mask: Variable, body: Callable[[], Variable], other: float) -> Variable:
        code, checks = IndentedBuffer(), list(self._checks)
        self._masks.append(mask)
        with self.swap_buffers(code):
            inner = body()
        self._masks.pop()
        self._checks = checks

        dtype = inner.dtype or torch.float32
        value = self.cse.newvar(dtype=dtype)
        value.pattern = Pattern.UNIFORM if mask.pattern is inner.pattern is Pattern.UNIFORM else Pattern.VARYING
        self.compute.writelines([f"{METAL_TYPES[dtype]} {value} = {literal(other, dtype)};", f"if ({mask}) {{"])
        with self.compute.indent():
            self.compute.splice(code)
            self.compute.writeline(f"{value} = {inner};")
        self.compute.writeline("}")
        return value

    def _access(self, pointer: str, index: sympy.Expr) -> tuple[str, str, Pattern]:
        """The address, the condition under which it is valid if there is one, and its pattern."""
        index = self.prepare_indexing(index)
        read = [
            self.cse.varname_map[s.name] for s in sorted(index.free_symbols, key=str) if symbol_is_type(s, SymT.TMP)
        ]
        checked = [*self._checks, *(value for value in read if value.is_checked)]
        pattern = self.vectorization.pattern(index)
        if any(value.pattern is not Pattern.UNIFORM for value in (*checked, *self._masks)):
            pattern = Pattern.VARYING
        return f"{pointer} + ({self.index_to_str(index)})", " && ".join(f"{value} >= 0" for value in checked), pattern

    def _declare(self, kind: str, prefix: str, name: str | None = None) -> str:
        """Adds a VectorLoad or a VectorStore to the sweep. It goes away with the buffer `name`."""
        variable = f"{prefix}{next(self._numbers)}"
        line = f"{kind} {variable};"
        self.stage.before.writeline(line if name is None else DeferredLine(name, line))
        return variable

    @contextlib.contextmanager
    def _hoisting(self) -> Iterator[IndentedBuffer]:
        self._is_hoisting = True
        try:
            yield self.stage.before
        finally:
            self._is_hoisting = False

    def load(self, name: str, index: sympy.Expr) -> Variable:
        pointer, dtype = self.args.input(name), V.graph.get_dtype(name)
        element, held = METAL_TYPES[dtype], compute_dtype(dtype)
        if is_on_host(name):
            return self.cse.generate(self.loads, pointer, dtype=held)

        address, valid, pattern = self._access(pointer, index)
        text = f"load({address})"
        is_free = not (valid or self._masks or self.is_indirect_indexing(index))
        if is_free and self.inside_reduction and not self._moves_along(index, "r"):
            with self._hoisting() as code:
                return self.cse.generate(code, text, dtype=held)
        if pattern is not Pattern.UNIFORM:
            self.accesses.append(Access(name, pointer, pattern is Pattern.CONTIGUOUS))
        if pattern is Pattern.CONTIGUOUS:
            if address not in self._vector_loads:
                self._vector_loads[address] = self._declare(f"VectorLoad<{element}, kWidth>", "read")
            text = f"{self._vector_loads[address]}(lane, {address})"
        if valid:
            text = f"{valid} ? {text} : {element}(0)"
        value = self.cse.generate(self.compute if valid else self.loads, text, dtype=held)
        value.pattern = Pattern.UNIFORM if pattern is Pattern.UNIFORM else Pattern.VARYING
        return value

    def store(self, name: str, index: sympy.Expr, value: Any, mode: Any = None) -> None:
        self._store(name, index, value, mode, self.in_sweep)

    def store_reduction(self, name: str, index: sympy.Expr, value: Any) -> None:
        checks, self._checks = self._checks, []
        self._store(name, index, value, None, in_sweep=False)
        self._checks = checks

    def _store(self, name: str, index: sympy.Expr, value: Variable, mode: str | None, in_sweep: bool) -> None:
        if mode not in (None, "atomic_add"):
            raise NotImplementedError(f"torch.compile: the ingot device has no store of the kind {mode!r}")
        pointer, element = self.args.output(name), METAL_TYPES[V.graph.get_dtype(name)]
        if mode and element in ("half", "bfloat"):
            raise NotImplementedError(
                "torch.compile: a scatter sum on the ingot device would round to 16 bits at each step"
            )
        address, valid, pattern = self._access(pointer, index)
        stored = f"cast<{element}>({value})"
        is_plain = not (mode or valid or self._masks)
        in_packs = is_plain and pattern is Pattern.CONTIGUOUS
        if mode:
            line = f"atomic_add({address}, {stored});"
        elif in_sweep and is_plain:
            writer = self._declare(f"VectorStore<{element}, kWidth, {str(in_packs).lower()}>", "write", name)
            line = f"{writer}(lane, {address}, {stored});"
        else:
            line = f"*({address}) = {stored};"
        if in_sweep:
            self.accesses.append(Access(name, pointer, in_packs, is_atomic=mode is not None))
        code = self.compute if in_sweep else self.results
        code.writeline(DeferredLine(name, f"if ({valid}) {line}" if valid else line))

    def _reduction_nocache(self, dtype: torch.dtype, src_dtype: torch.dtype, reduction_type: str, value: Any) -> Any:
        held = compute_dtype(src_dtype)
        element = METAL_TYPES[held]
        is_xor = reduction_type == "xor_sum" and not held.is_floating_point
        reducer = f"{'XorSum' if is_xor else _REDUCERS[reduction_type]}<{element}, {element}>"
        total = f"total{next(self._numbers)}"
        parts = value if isinstance(value, tuple) else (value,)
        if reduction_type == "welford_combine":
            update = f"{total} + moments_from<{element}>({', '.join(map(str, parts))})"
        else:
            index = parts[1] if len(parts) > 1 else self.swept.name
            update = f"fold_one({reducer}(), {total}, cast<{element}>({parts[0]}), {index})"

        scratch = self.reducers.setdefault(reducer, f"scratch{len(self.reducers)}")
        self.stage.before.writeline(f"auto {total} = {reducer}().identity();")
        self.compute.writeline(f"{total} = {update};")
        self.stage.after.writeline(f"{total} = team_reduce(team, {total}, {scratch}, Combiner<{reducer}>());")
        texts = [f"{reducer}().result({total})"]
        if reduction_type.startswith("welford"):
            # A split that holds only padding must not spread the NaN of an empty variance.
            deviation = f"{total}.count == 0 ? 0 : deviation_of({total}, {total}.count)"
            texts = [f"mean_of({total})", deviation, f"{total}.count"]
        with self._hoisting():
            results = [self.cse.generate(self.stage.after, text, dtype=compute_dtype(dtype)) for text in texts]
        return tuple(results) if len(results) > 1 else results[0]

    def codegen_body(self) -> None:
        """Ends a stage."""
        if not (self.loads or self.compute or self.stage.before):
            return
        self.stage.is_sweep = self.in_sweep
        for code in (self.loads, self.compute):
            self.stage.body.splice(code)
            code.clear()
        self.stages.append(self.stage)
        self.stage, self._checks = Stage(), []
        if not self.plan.slots:
            self.cse.invalidate(OrderedSet(v for v in self.cse.varname_map.values() if not v.in_sweep))

    def codegen_kernel(self, name: str | None = None) -> str:
        self.codegen_body()
        self.source = Source(self)
        return self.source.text

    def call_kernel(self, name: str, node: Any = None, deallocate_ws: bool = True) -> None:
        wrapper = V.graph.wrapper_code
        wrapper.writeline(f"{name}({', '.join(self.source.call_arguments())})")
