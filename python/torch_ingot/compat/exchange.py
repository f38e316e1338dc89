"""Tensors that go to other libraries and processes."""

import io
from multiprocessing.reduction import ForkingPickler
from types import ModuleType
from typing import Any

import torch
from torch.utils.dlpack import DLDeviceType

from torch_ingot.compat.patching import around, set_item


def name_dlpack_device(module: ModuleType) -> None:
    @around(module.Tensor, "__dlpack_device__")
    def dlpack_device(original: Any, self: torch.Tensor) -> Any:
        return (DLDeviceType.kDLExtDev, self.device.index) if self.device.type == "ingot" else original(self)


def _rebuild_storage(data: bytes) -> Any:
    return torch.load(io.BytesIO(data), weights_only=True).untyped_storage()


def copy_between_processes(module: ModuleType) -> None:
    @around(torch.UntypedStorage, "share_memory_")
    def share_memory(original: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
        if self.device.type != "ingot":
            return original(self, *args, **kwargs)
        self._ingot_is_meant_to_be_shared = True
        return self

    def reduce(storage: Any) -> Any:
        if storage.device.type != "ingot":
            return module.reduce_storage(storage)
        if hasattr(storage, "_ingot_is_meant_to_be_shared"):
            raise RuntimeError(
                "processes cannot share the memory of an ingot tensor, as share_memory_() asked; "
                "send a clone, or share a CPU tensor"
            )
        data = io.BytesIO()
        torch.save(torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage), data)
        return _rebuild_storage, (data.getvalue(),)

    set_item(ForkingPickler._extra_reducers, torch.UntypedStorage, reduce)  # type: ignore[attr-defined]
