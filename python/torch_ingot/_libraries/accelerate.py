"""accelerate would choose CUDA over our device, and under torchrun train unconnected copies of the model."""

import os
from types import ModuleType
from typing import Any

import torch

from torch_ingot import _device
from torch_ingot._patch import around


def adapt_state(module: ModuleType) -> None:
    kinds = module.DistributedType
    their_device = module.PartialState.default_device.fget
    module.PartialState.default_device = property(
        lambda state: torch.device("ingot") if _device.is_available() else their_device(state)
    )

    @around(module.PartialState, "_prepare_backend")
    def prepare_backend(
        original: Any, state: Any, cpu: bool = False, sagemaker_dp: bool = False, backend: str | None = None
    ) -> Any:
        local_rank = int(os.environ.get("LOCAL_RANK", "-1"))
        if local_rank < 0 or cpu or (state.device or state.default_device).type != "ingot":
            return original(state, cpu, sagemaker_dp, backend)
        if state.device is None or state.device.index is None:
            state.device = torch.device("ingot", local_rank % _device.device_count())
        _device.set_device(state.device)
        # The one kind that means gloo, and does not call a device module by name.
        return backend or "gloo", kinds.MULTI_CPU
