"""`from_pretrained(device_map=...)` in transformers and diffusers."""

from types import ModuleType
from typing import Any

import torch

from torch_ingot.compat.patching import around


def _skip_our_devices(module: ModuleType, name: str) -> None:
    @around(module, name)
    def warm_up(original: Any, model: Any, expanded_device_map: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        others = {
            parameter: device
            for parameter, device in expanded_device_map.items()
            if device == "disk" or torch.device(device).type != "ingot"
        }
        original(model, others, *args, **kwargs)


def skip_in_transformers(module: ModuleType) -> None:
    _skip_our_devices(module, "caching_allocator_warmup")


def skip_in_diffusers(module: ModuleType) -> None:
    _skip_our_devices(module, "_caching_allocator_warmup")
