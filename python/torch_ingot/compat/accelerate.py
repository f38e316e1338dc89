"""Hugging Face accelerate."""

import os
from types import ModuleType
from typing import Any

import torch

from torch_ingot import _device
from torch_ingot.compat.accelerator import is_offered
from torch_ingot.compat.patching import around, replace


def choose_device(module: ModuleType) -> None:
    theirs = module.PartialState.default_device.fget
    ours = property(lambda state: torch.device("ingot") if is_offered() else theirs(state))
    replace(module.PartialState, "default_device", ours)


def join_gloo_group(module: ModuleType) -> None:
    # The one type that means gloo and does not look up a device module by name.
    distributed_type = module.DistributedType.MULTI_CPU

    @around(module.PartialState, "_prepare_backend")
    def prepare_backend(
        original: Any, self: Any, cpu: bool = False, sagemaker_dp: bool = False, backend: str | None = None
    ) -> Any:
        local_rank = int(os.environ.get("LOCAL_RANK", "-1"))
        if local_rank < 0 or cpu or (self.device or self.default_device).type != "ingot":
            return original(self, cpu, sagemaker_dp, backend)
        if self.device is None or self.device.index is None:
            self.device = torch.device("ingot", local_rank % _device.device_count())
        _device.set_device(self.device)
        return backend or "gloo", distributed_type
