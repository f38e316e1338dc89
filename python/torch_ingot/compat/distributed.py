"""`torch.distributed`. The collectives themselves are in backend/distributed."""

from types import ModuleType
from typing import Any

import torch

from torch_ingot.compat.patching import around, set_item


def use_gloo(c10d: ModuleType) -> None:
    if not c10d.is_gloo_available():
        return
    gloo, capabilities = c10d.Backend.GLOO, c10d.Backend.backend_capability
    set_item(c10d.Backend.default_device_backend_map, "ingot", gloo)
    set_item(capabilities, gloo, [*capabilities[gloo], "ingot"])

    @around(c10d.BackendConfig, "__init__")
    def configure(original: Any, self: Any, backend: str, *args: Any, **kwargs: Any) -> None:
        original(self, backend, *args, **kwargs)
        if backend == "undefined" and self.device_backend_map in ({"cpu": gloo}, {"ingot": gloo}):
            self.device_backend_map = {"cpu": gloo, "ingot": gloo}


def ignore_device_id(c10d: ModuleType) -> None:
    @around(c10d, "_new_process_group_helper")
    def new_group(original: Any, *args: Any, device_id: torch.device | None = None, **kwargs: Any) -> Any:
        is_ours = device_id is not None and device_id.type == "ingot"
        return original(*args, device_id=None if is_ours else device_id, **kwargs)
