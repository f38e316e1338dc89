"""Hides a dormant Ingot from PyTorch, which treats an added device as the accelerator as soon as it has a name.

PyTorch's own code, such as `DataLoader` or `Optimizer.step`, then finds no accelerator and leaves Vulkan alone. A
script or library that asks `torch.accelerator` for one is offered Ingot if it has a GPU, but not lavapipe, which is
slower than PyTorch's CPU kernels.
"""

import os
import sys
from types import FrameType, ModuleType
from typing import Any

import torch

import torch_ingot_platform
from torch_ingot import _C
from torch_ingot.compat import dormancy
from torch_ingot.compat.patching import around


def _devices_were_chosen() -> bool:
    return bool(os.environ.get("INGOT_VISIBLE_DEVICES"))


def is_offered() -> bool:
    """Whether a library that picks a device by itself should pick Ingot's."""
    if dormancy.is_dormant() and not _devices_were_chosen():
        return torch_ingot_platform.may_have_gpu() and _C.has_gpu()
    return _C.device_count() > 0


def _caller() -> FrameType:
    """The innermost frame that is not just passing on a question about the accelerator."""
    frame = sys._getframe()
    while frame.f_back is not None and (
        frame.f_globals.get("__name__", "").startswith(("torch_ingot.", "torch.accelerator"))
        or frame.f_code.co_name == "get_device_module"
    ):
        frame = frame.f_back
    return frame


def _is_hidden() -> bool:
    """Touches no driver, as PyTorch promises of `current_accelerator()`."""
    if not dormancy.is_dormant():
        return False
    caller = _caller()
    if caller.f_globals.get("__name__", "").partition(".")[0] == "torch":
        # That function asks only to check a `device_id`, by which the script has named the device.
        return caller.f_code.co_name != "init_process_group"
    return not (_devices_were_chosen() or torch_ingot_platform.may_have_gpu())


def hide_accelerator_type(module: ModuleType) -> None:
    @around(module._C, "_accelerator_getAccelerator")
    def accelerator_or_none(original: Any) -> Any:
        return None if _is_hidden() else original()

    @around(module._C, "_get_accelerator")
    def accelerator_or_cpu(original: Any, *args: Any, **kwargs: Any) -> Any:
        return torch.device("cpu") if _is_hidden() else original(*args, **kwargs)

    dormancy.when_awake(module.get_device_module.cache_clear)


def hide_lavapipe(module: ModuleType) -> None:
    @around(module, "is_available")
    def is_available(original: Any) -> bool:
        return original() and is_offered()

    @around(module, "device_count")
    def device_count(original: Any) -> int:
        count = original()
        return count if count and (_caller().f_code.co_name == "init_process_group" or is_offered()) else 0


def hide_device_type(module: ModuleType) -> None:
    @around(module, "_get_available_device_type")
    def device_type(original: Any) -> Any:
        return None if dormancy.is_dormant() else original()


def hide_from_fake_tensors(module: ModuleType) -> None:
    if not hasattr(module, "_is_privateuse1_backend_available"):  # older releases do not ask
        return

    @around(module, "_is_privateuse1_backend_available")
    def is_available(original: Any) -> bool:
        return not dormancy.is_dormant() and original()


def hide_profiler_activity(module: ModuleType) -> None:
    ours = torch.profiler.ProfilerActivity.PrivateUse1

    @around(module, "_supported_activities")
    def supported_activities(original: Any) -> Any:
        return original() - {ours} if dormancy.is_dormant() else original()


def defer_checkpoint_device(module: ModuleType) -> None:
    default = module.DefaultDeviceType

    @around(default, "get_device_type")
    def get_device_type(original: Any) -> Any:
        return "cpu" if dormancy.is_dormant() and default._default_device_type is None else original()
