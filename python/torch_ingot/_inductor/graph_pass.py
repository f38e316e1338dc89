"""Prepares a graph for lowering, and tells Inductor's caches what the generated code depends on."""

import functools
import hashlib
import math
from pathlib import Path

import torch
from torch._inductor import lowering
from torch._inductor.codegen.common import pointwise_overrides_data
from torch._inductor.custom_graph_pass import CustomGraphModulePass
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from torch_ingot import _device
from torch_ingot._inductor import host_scalars, moments, negative_indices, scatter_sums
from torch_ingot._inductor.interface import Interface
from torch_ingot._inductor.printer import is_computable
from torch_ingot._inductor.target import Target
from torch_ingot.compat import aot_autograd, compile, fake_tensors, float64

aten = torch.ops.aten

# These are compute-bound, so fusing them would gain little and compile slowly.
_SPECIAL_FUNCTIONS = {data.name for data in pointwise_overrides_data.values()} - {"fma", "mul_rn"}
_NATIVE_NAMES = _SPECIAL_FUNCTIONS | {"frexp", "nextafter"}
_INDEX_REDUCTIONS = (aten.argmax.default, aten.argmin.default, aten.max.dim, aten.min.dim)
_MAX_FUSED_ARGMAX = 4096


def _tensors(*nodes: Node) -> list[torch.Tensor]:
    return [leaf for node in nodes for leaf in tree_leaves(node.meta.get("val")) if isinstance(leaf, torch.Tensor)]


def _has_no_metal_type(tensor: torch.Tensor) -> bool:
    if tensor.dtype == torch.float64 and tensor.device.type == "ingot":
        return "float64" not in _device.get_device_properties(tensor.device).features
    return not is_computable(tensor.dtype) and not tensor.dtype.is_complex


def _stays_native(node: Node, target: torch._ops.OpOverload) -> bool:
    name = target.overloadpacket.__name__
    if name in _NATIVE_NAMES:
        return True
    if name == "any" and _tensors(node)[0].dtype == torch.uint8:  # Inductor would give bool
        return True
    if (
        name == "prod" and _tensors(node)[0].is_floating_point()
    ):  # a split one would store partial products, which overflow
        return True
    if "adaptive_" in name:
        # Inductor unrolls the windows, so it compiles again for each size of input and fails on a symbolic output.
        sides = [side for image in _tensors(node, *node.all_input_nodes) for side in image.shape[-2:]]
        return any(isinstance(side, torch.SymInt) for side in sides)
    if target in _INDEX_REDUCTIONS:
        # Inductor never splits these, and numbers the elements of several axes in the order of memory.
        source = _tensors(*node.all_input_nodes)[0]
        axis = node.args[1] if len(node.args) > 1 else node.kwargs.get("dim")
        sizes = source.shape if not isinstance(axis, int) or source.dim() == 0 else [source.shape[axis]]
        return len(sizes) > 1 or not statically_known_true(math.prod(sizes) <= _MAX_FUSED_ARGMAX)
    return not target.is_view and any(map(_has_no_metal_type, _tensors(node, *node.all_input_nodes)))


@functools.cache
def _generator_digest() -> str:
    patches = [Path(str(module.__file__)) for module in (aot_autograd, compile, fake_tensors, float64)]
    sources = [*patches, *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class GraphPass(CustomGraphModulePass):
    def __call__(self, gm: GraphModule) -> None:
        for node in list(gm.graph.nodes):
            results, target = _tensors(node), node.target
            if (
                node._erased
                or not isinstance(target, torch._ops.OpOverload)
                or not results
                or results[0].device.type != "ingot"
            ):
                continue
            if _stays_native(node, target):
                node.meta["should_fallback"] = True
                moments.keep_eager(node)
            elif moments.rewrite(node):
                continue
            elif target in lowering.lowerings and target not in lowering.fallbacks:
                host_scalars.move_to_device(node, results[0].device)
                negative_indices.refuse_in_lookup(node)
                scatter_sums.widen(node)
        host_scalars.compute_saved_eagerly(gm.graph)

    def uuid(self) -> str:
        # The runtime's own cache follows the headers that kernels include.
        devices = range(_device.device_count() if Interface.is_available() else 0)
        return f"{_generator_digest()} {[Target.of(device).cache_key for device in devices]}"
