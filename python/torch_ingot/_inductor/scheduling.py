"""Decides how fused nodes are tiled, and adds their kernels to the Python code."""

from typing import Any

import sympy
import torch
from torch._inductor import config
from torch._inductor.codegen.common import BackendFeature
from torch._inductor.codegen.mps import MetalScheduling
from torch._inductor.utils import get_fused_kernel_name, get_kernel_metadata
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet

from torch_ingot._C import TILE_SIDE
from torch_ingot._inductor.kernel import Kernel
from torch_ingot._inductor.source import NAME
from torch_ingot._inductor.vectorization import hint

_MAX_NAME_LENGTH = 100


class Scheduling(MetalScheduling):
    kernel_type = Kernel

    @classmethod
    def get_backend_features(cls, device: torch.device) -> OrderedSet[BackendFeature]:
        return OrderedSet([BackendFeature.INPLACE_BUFFERS])

    @classmethod
    def get_tiling_and_scores(
        cls, node_schedule: Any, numel: sympy.Expr, reduction_numel: sympy.Expr = sympy.S.One, *_: Any, **__: Any
    ) -> tuple[dict[str, sympy.Expr], None]:
        """Two axes where that makes a transposition's accesses contiguous and fills the tiles, and otherwise one."""
        if reduction_numel == 1:
            tiling = super().get_tiling_and_scores(node_schedule, numel, reduction_numel)[0]
            if tiling.keys() == {"y", "x", "r0_"} and all(hint(tiling[axis]) >= TILE_SIDE for axis in "xy"):
                return tiling, None
        return cls.create_tiling([numel], [reduction_numel]), None

    def define_kernel(self, src_code: str, node_schedule: Any, kernel: Any) -> str:
        wrapper, source = V.graph.wrapper_code, kernel.source
        key = f"{src_code}{source.signature.kinds}{list(kernel.assertions)}"
        if key not in wrapper.src_to_kernel:
            # Without a number, so that graphs share what is cached of their kernels.
            name = get_fused_kernel_name(node_schedule, config.triton.descriptive_names or "original_aten")
            name = name[:_MAX_NAME_LENGTH]
            context = " or ".join(kernel.assertions) or name
            options = {
                "kinds": source.signature.kinds,
                "in_struct": source.signature.in_struct,
                "error_context": context if kernel.can_fail else "",
                "device": kernel.device.index,
                "largest_index": hint(source.largest_index),
                "packed": source.is_packed,
            }
            call = ", ".join(f"{option}={value!r}" for option, value in options.items())
            wrapper.src_to_kernel[key] = f"ingot_{name}_{wrapper.next_kernel_suffix()}"
            wrapper.define_kernel(
                wrapper.src_to_kernel[key],
                f"compile_ingot({name!r}, '''\n{src_code.replace(NAME, name)}\n''', {call})",
                "\n".join(get_kernel_metadata(node_schedule, wrapper)),
                gpu=False,
            )
        return str(wrapper.src_to_kernel[key])
