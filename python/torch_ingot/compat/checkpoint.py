"""`torch.distributed.checkpoint`."""

import inspect
from types import ModuleType
from typing import Any

from torch_ingot import _device
from torch_ingot.compat import dormancy
from torch_ingot.compat.patching import around


def download_from_every_device(module: ModuleType) -> None:
    @around(module, "_get_available_device_type")
    def device_type(original: Any) -> Any:
        return "ingot" if _device.is_available() else original()

    @around(module._OverlappingCpuLoader, "__init__")
    def make_loader(original: Any, self: Any, resolve_fun: Any, *args: Any, **kwargs: Any) -> None:
        def resolve(item: object) -> Any:
            tensor = resolve_fun(item)
            return tensor if tensor.device.type == self.device_type else tensor.cpu()

        original(self, resolve, *args, **kwargs)


def save_without_a_stream(module: ModuleType) -> None:
    signature = inspect.signature(module._write_files_from_queue)
    # There it only selects the loader: any count but 1 takes the one that asks for no device.
    thread_count = signature.parameters["thread_count"].name

    @around(module, "_write_files_from_queue")
    def write_files(original: Any, *args: Any, **kwargs: Any) -> None:
        arguments = signature.bind(*args, **kwargs).arguments
        original(**arguments | ({thread_count: 2} if dormancy.is_dormant() else {}))
