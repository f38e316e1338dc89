"""CPU tensors of one number in a graph for the device. Dynamo makes them of Python floats that may change."""

from typing import Any

import torch
from torch._inductor import ir, lowering
from torch._inductor.virtualized import V
from torch.fx import Graph, Node

from torch_ingot._inductor.printer import is_computable


@torch.library.custom_op("ingot::from_host", mutates_args=())
def _from_host(scalar: torch.Tensor, device: torch.device) -> torch.Tensor:
    return scalar.to(device)


@_from_host.register_fake
def _(scalar: torch.Tensor, device: torch.device) -> torch.Tensor:
    return torch.empty_like(scalar, device=device)


@lowering.register_lowering(torch.ops.ingot.from_host.default, type_promotion_kind=None)
def _lower_from_host(scalar: Any, device: torch.device) -> Any:
    """The kernel that uses the scalar computes it too, from numbers that it takes by value."""
    if any(V.graph.get_numel(name) != 1 for name in scalar.get_read_names()):
        return lowering.to_device(scalar, device)
    return ir.Pointwise.create(device=device, dtype=scalar.get_dtype(), inner_fn=scalar.make_loader(), ranges=[])


def _is_scalar(node: Node) -> bool:
    value = node.meta.get("val")
    return isinstance(value, torch.Tensor) and value.is_cpu and value.dim() == 0 and is_computable(value.dtype)


def move_to_device(node: Node, device: torch.device) -> None:
    """Inductor would run an op on the CPU if its first operand is there, as it does not know the device as a GPU."""
    for source in filter(_is_scalar, node.all_input_nodes):
        with node.graph.inserting_before(node):
            moved = node.graph.call_function(torch.ops.ingot.from_host.default, (source, device))
        with V.fake_mode:
            moved.meta["val"] = torch.empty((), dtype=source.meta["val"].dtype, device=device)
        node.replace_input_with(source, moved)


def compute_saved_eagerly(graph: Graph) -> None:
    """Inductor would call a C++ compiler for the scalars that a forward pass saves for the backward one."""
    pending = graph.output_node().all_input_nodes
    while pending:
        node = pending.pop()
        op = node.target
        computes = isinstance(op, torch._ops.OpOverload) and not (op.is_view or op._schema.is_mutable)
        if computes and all(map(_is_scalar, (node, *node.all_input_nodes))) and "should_fallback" not in node.meta:
            node.meta["should_fallback"] = True
            pending += node.all_input_nodes
