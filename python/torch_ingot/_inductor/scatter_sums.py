"""Keeps scatter sums of 16-bit floats in float32. Atomic additions in bfloat16 stall at 256, and in half at 2048."""

from typing import Any

import torch
from torch._inductor.virtualized import V
from torch.fx import Node

aten = torch.ops.aten

_SHORT_FLOATS = (torch.float16, torch.bfloat16)


def _adds_atomically(node: Node) -> bool:
    """Whether Inductor would lower the node to atomic additions into its first argument."""
    target: Any = node.target
    given = {**dict(zip((a.name for a in target._schema.arguments), node.args, strict=False)), **node.kwargs}
    always = (aten.scatter_add.default, aten._unsafe_masked_index_put_accumulate.default)
    if target.overloadpacket in (aten.index_put, aten._unsafe_index_put):
        return bool(given.get("accumulate"))
    return target in always or (
        target.overloadpacket in (aten.scatter, aten.scatter_reduce) and given.get("reduce") in ("add", "sum")
    )


def _converted(node: Node, dtype: torch.dtype) -> Node:
    converted = node.graph.call_function(torch.ops.prims.convert_element_type.default, (node, dtype))
    with V.fake_mode:
        converted.meta["val"] = node.meta["val"].to(dtype)
    return converted


def widen(node: Node) -> None:
    if not _adds_atomically(node) or (dtype := node.meta["val"].dtype) not in _SHORT_FLOATS:
        return
    destination: Any = node.args[0]
    if destination.target is not aten.full.default:
        # Widening it would take two more passes over a tensor of which little may change. Gradients start from zeros.
        node.meta["should_fallback"] = True
        return
    with node.graph.inserting_before(node):
        for source in node.all_input_nodes:
            if getattr(source.meta.get("val"), "dtype", None) == dtype:
                node.replace_input_with(source, _converted(source, torch.float32))
    with V.fake_mode:
        node.meta["val"] = node.meta["val"].float()
    with node.graph.inserting_after(node):
        narrowed = _converted(node, dtype)
    node.replace_all_uses_with(narrowed, lambda user: user is not narrowed)
