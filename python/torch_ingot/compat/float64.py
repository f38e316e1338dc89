"""Where PyTorch computes in float64 behind the user's back. It knows by name the devices that cannot."""

from types import ModuleType
from typing import Any

import torch

from torch_ingot.compat.patching import around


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
