"""Lowers variances and 2-norms so that they are right wherever the result is in range, as in eager mode.

Inductor's own lowerings store a sum of squares, which overflows and underflows long before its root does. Ours give two
of Inductor's reductions another meaning, which kernel.py implements:

- The second result of a Welford reduction is the population standard deviation.
- The xor of floats, which Inductor never asks for, is their 2-norm. A split reduction takes the norm of norms.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, Final

import sympy
import torch
from torch._inductor import config, ir, lowering
from torch._inductor.virtualized import ops
from torch.fx import Node

from torch_ingot._inductor.printer import compute_dtype

aten = torch.ops.aten

NORM_REDUCTION: Final = "xor_sum"


def _lowering(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a function of Inductor's IR be the target of a node."""
    function._inductor_lowering_function = True  # type: ignore[attr-defined]
    return function


def _reduction_of(x: Any, dim: Any, keepdim: bool, dtype: torch.dtype) -> dict[str, Any]:
    options = {"keepdims": keepdim, "dtype": compute_dtype(dtype), "override_return_dtype": None}
    return dict(lowering._make_reduction_inner(x, axis=dim, **options))


def _number(value: Any, dtype: torch.dtype) -> Any:
    is_symbolic = isinstance(value, sympy.Expr) and not value.is_number
    return ops.index_expr(value, dtype) if is_symbolic else ops.constant(float(value), dtype)


@_lowering
def _moments(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> tuple[Any, Any, Any]:
    """The variance, the mean and the standard deviation."""
    reduction = _reduction_of(x, dim, keepdim, x.get_dtype())
    dtype, count = reduction["src_dtype"], math.prod(reduction["reduction_ranges"])
    mean, deviation, _ = ir.WelfordReduction.create(
        device=reduction["device"],
        dtype=dtype,
        inner_fns=(reduction["inner_fn"],),
        ranges=reduction["ranges"],
        reduction_ranges=reduction["reduction_ranges"],
        reduction_type="welford_reduce",
    )

    def bessel_factor() -> Any:
        freedom = _number(count, dtype) - _number(1 if correction is None else correction, dtype)
        return _number(count, dtype) / ops.maximum(freedom, _number(0, dtype))

    is_plain = correction == 0 and count != 0
    variance = lowering.make_pointwise(lambda s: s * s if is_plain else s * s * bessel_factor())(deviation)
    corrected = deviation if is_plain else lowering.make_pointwise(lambda s: s * ops.sqrt(bessel_factor()))(deviation)
    variance, mean, corrected = (lowering.to_dtype(result, x.get_dtype()) for result in (variance, mean, corrected))
    return variance, mean, corrected


@_lowering
def _inverse_deviation(deviation: Any, eps: float) -> Any:
    """rsqrt(deviation ** 2 + eps), scaled down by a power of two where the square would overflow."""
    dtype = deviation.get_dtype()
    limit = 2.0 ** (math.frexp(torch.finfo(dtype).max)[1] // 2 - 2)

    def inverse(s: Any) -> Any:
        if eps == 0:
            return _number(1, dtype) / s
        scale = ops.where(ops.lt(s, _number(limit, dtype)), _number(1, dtype), _number(1 / (16 * limit), dtype))
        return ops.rsqrt((s * scale) * (s * scale) + _number(eps, dtype) * scale * scale) * scale

    return lowering.make_pointwise(inverse)(deviation)


@_lowering
def _eager(op: Any, *args: Any, **kwargs: Any) -> Any:
    return lowering.fallback_handler(op, add_to_fallback_set=False)(*args, **kwargs)


@_lowering
def _norm2(x: Any, ord: float = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    dtype = dtype or x.get_dtype()
    reduction = _reduction_of(lowering.lowerings[aten.abs.default](x), dim, keepdim, dtype)
    sizes, load = reduction["reduction_ranges"], reduction["inner_fn"]
    if all(size.is_number for size in sizes) and 0 < math.prod(sizes) < config.unroll_reductions_threshold:
        # Inductor would unroll this with xor.
        places = list(itertools.product(*([sympy.Integer(i) for i in range(size)] for size in sizes)))
        norm = ir.Pointwise.create(
            device=reduction["device"],
            dtype=reduction["dst_dtype"],
            inner_fn=lambda index: functools.reduce(ops.hypot, (load(index, place) for place in places)),
            ranges=reduction["ranges"],
        )
    else:
        norm = ir.Reduction.create(reduction_type=NORM_REDUCTION, **reduction)
        norm.realize()
    return lowering.to_dtype(norm, dtype)


_VARIANCE, _MEAN, _DEVIATION = range(3)
_RESULTS = {
    aten.var.correction: [_VARIANCE],
    torch.ops.prims.var.default: [_VARIANCE],
    aten.var_mean.correction: [_VARIANCE, _MEAN],
    aten.std.correction: [_DEVIATION],
    aten.std_mean.correction: [_DEVIATION, _MEAN],
}


def _call(like: Node, target: Any, *args: Any, **kwargs: Any) -> Node:
    with like.graph.inserting_before(like):
        node = like.graph.call_function(target, args, kwargs)
    node.meta.update(like.meta)
    return node


def _replace(old: Node, new: Node) -> None:
    old.replace_all_uses_with(new)
    old.graph.erase_node(old)


def _replace_normalizers(variance: Node, moments: Node) -> None:
    """Normalization layers decompose into rsqrt(variance + eps)."""
    if variance.meta["val"].dtype not in (torch.float32, torch.float64):
        return
    for total in list(variance.users):
        if total.target is aten.add.Tensor and not total.kwargs and isinstance(total.args[1], float | int):
            for root in [user for user in total.users if user.target is aten.rsqrt.default and total.args[1] >= 0]:
                deviation = _call(variance, operator.getitem, moments, _DEVIATION)
                _replace(root, _call(root, _inverse_deviation, deviation, total.args[1]))


def keep_eager(node: Node) -> None:
    """Inductor has no lowering for the ops that compat/compile.py keeps whole, and refuses to fall back on them."""
    op: Any = node.target
    if op in (aten.std.correction, aten.std_mean.correction, aten.linalg_vector_norm.default):
        node.target, node.args = _eager, (op, *node.args)


def rewrite(node: Node) -> bool:
    """Gives a node our lowering, if it has one."""
    if node.target not in (*_RESULTS, aten.linalg_vector_norm.default):
        return False
    source: Any = node.args[0]
    if source.meta["val"].is_complex():
        return False
    if node.target is aten.linalg_vector_norm.default:
        if (node.args[1] if len(node.args) > 1 else node.kwargs.get("ord", 2)) == 2:
            node.target = _norm2
        else:
            keep_eager(node)
        return True

    wanted = _RESULTS[node.target]
    options = {**node.kwargs, **dict(zip(["correction"], node.args[2:], strict=False))}
    moments = _call(node, _moments, *node.args[:2], **options)
    moments.meta["val"] = (node.meta["val"] if len(wanted) == 1 else node.meta["val"][0],) * 3
    results: Any = {node: 0} if len(wanted) == 1 else {user: user.args[1] for user in node.users}
    for old, position in results.items():
        _replace(old, new := _call(old, operator.getitem, moments, wanted[position]))
        if wanted[position] == _VARIANCE:
            _replace_normalizers(new, moments)
    if len(wanted) > 1:
        node.graph.erase_node(node)
    return True
