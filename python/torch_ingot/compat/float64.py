"""Where PyTorch computes in float64 behind the user's back. It knows by name the devices that cannot."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from torch_ingot import _device
from torch_ingot.compat.patching import around, set_item


def format_on_the_host(module: ModuleType) -> None:
    @around(module._Formatter, "__init__")
    def init(original: Any, self: Any, tensor: torch.Tensor) -> None:
        original(self, tensor.detach().cpu() if tensor.device.type == "ingot" else tensor)


def invert_scale_on_the_host(module: ModuleType) -> None:
    @around(module.GradScaler, "unscale_")
    def unscale(original: Any, self: Any, optimizer: torch.optim.Optimizer) -> None:
        scale = getattr(self, "_scale", None)
        if scale is None or scale.device.type != "ingot":
            original(self, optimizer)
            return
        self._scale = scale.cpu()  # PyTorch copies the inverse to each gradient's device
        try:
            original(self, optimizer)
        finally:
            self._scale = scale


def _unless_without_float64(decompose: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    device = torch.device(kwargs.get("device") or "cpu")
    lacks_float64 = device.type == "ingot" and "float64" not in _device.get_device_properties(device).features
    return NotImplemented if lacks_float64 else decompose(*args, **kwargs)


def keep_factories_whole(module: ModuleType) -> None:
    from torch._inductor import decomposition

    for op in torch.ops.aten.logspace.default, torch.ops.aten.tril_indices.default:
        module.make_fallback(op, warn=False, override_decomp=True)
        for table in decomposition.fast_random_decomps(), decomposition.decompositions:
            if op in table:
                set_item(table, op, functools.partial(_unless_without_float64, table[op]))
