"""Under torchrun accelerate would train unconnected copies of the model. Before 1.16 it knows devices only by name."""

import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from torch_ingot import _device, _random
from torch_ingot._patch import around

_GENERATOR_KEY = "torch_ingot_manual_seed"  # as 1.16 names it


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


def adapt_accelerator(module: ModuleType) -> None:
    if not hasattr(module, "get_torch_accelerator_backend"):
        _add_mixed_precision(module)
        _add_generator(module)


def _is_ours(module: ModuleType) -> bool:
    return bool(module.PartialState().device.type == "ingot")


def _add_mixed_precision(module: ModuleType) -> None:
    # The devices that may use float16 are a tuple inside this function.
    init = module.Accelerator.__init__
    constants = [
        (*constant, "ingot") if isinstance(constant, tuple) and {"cuda", "mps"} <= set(constant) else constant
        for constant in init.__code__.co_consts
    ]
    init.__code__ = init.__code__.replace(co_consts=tuple(constants))

    @around(module, "get_grad_scaler")
    def make_scaler(original: Any, *args: Any, **options: Any) -> Any:
        return torch.amp.GradScaler("ingot", **options) if _is_ours(module) else original(*args, **options)

    @around(module, "is_bf16_available")
    def has_bfloat16(original: Any, *args: Any, **kwargs: Any) -> Any:
        return _device.is_bf16_supported() if _is_ours(module) else original(*args, **kwargs)


def _add_generator(module: ModuleType) -> None:
    utils = importlib.import_module("accelerate.utils")

    def file_in(folder: str) -> Path:
        return Path(folder, f"{utils.RNG_STATE_NAME}_{module.PartialState().process_index}.pkl")

    @around(module, "save_accelerator_state")
    def save_state(original: Any, folder: str, *args: Any, **kwargs: Any) -> Any:
        result = original(folder, *args, **kwargs)
        if _is_ours(module):
            torch.save(utils.load(file_in(folder)) | {_GENERATOR_KEY: _random.get_rng_state()}, file_in(folder))
        return result

    @around(module, "load_accelerator_state")
    def load_state(original: Any, folder: str, *args: Any, **kwargs: Any) -> Any:
        result = original(folder, *args, **kwargs)
        path = file_in(folder)
        if _is_ours(module) and path.is_file() and (state := utils.load(path).get(_GENERATOR_KEY)) is not None:
            _random.set_rng_state(state)
        return result
