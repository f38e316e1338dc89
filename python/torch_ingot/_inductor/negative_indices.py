"""Refuses negative indices where eager mode does, and Inductor would count them from the end."""

from typing import Any

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V, ops

aten = torch.ops.aten


@torch.library.custom_op("ingot::refuse_negative", mutates_args=())
def _refuse_negative(index: torch.Tensor, size: int) -> torch.Tensor:
    return index.masked_fill(index < 0, size)


@_refuse_negative.register_fake
def _(index: torch.Tensor, size: int) -> torch.Tensor:
    return torch.empty_like(index)


@lowering.register_lowering(torch.ops.ingot.refuse_negative.default, type_promotion_kind=None)
def _lower_refuse_negative(index: Any, size: sympy.Expr | int) -> Any:
    """Reports a negative index, and puts one in its place that the access will not take either."""
    load, dtype, length = index.make_loader(), index.get_dtype(), sympy.sympify(size)

    def refused(position: Any) -> Any:
        given = load(position)
        ops.indirect_indexing(given, length, wrap_neg=False)
        return ops.where(ops.lt(given, ops.constant(0, dtype)), ops.index_expr(length, dtype), given)

    return ir.Pointwise.create(device=index.get_device(), dtype=dtype, inner_fn=refused, ranges=index.get_size())


def refuse_in_lookup(node: Any) -> None:
    """From PyTorch 2.13, Inductor does this itself."""
    if torch.__version__ >= "2.13" or node.target not in (aten.gather.default, aten.embedding.default):
        return
    table, axis, index = node.args[:3] if node.target is aten.gather.default else (node.args[0], 0, node.args[1])
    size = length = table.meta["val"].size(axis) if table.meta["val"].dim() else 1
    with node.graph.inserting_before(node):
        if isinstance(size, torch.SymInt):
            length = node.graph.call_function(aten.sym_size.int, (table, axis))
            length.meta["val"] = size
        checked = node.graph.call_function(torch.ops.ingot.refuse_negative.default, (index, length))
    with V.fake_mode:
        checked.meta["val"] = torch.empty_like(index.meta["val"])
    node.replace_input_with(index, checked)
