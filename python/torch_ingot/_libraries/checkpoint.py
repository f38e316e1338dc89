"""`torch.distributed.checkpoint` downloads the tensors of one kind of device, and would choose CUDA over ours."""

from types import ModuleType
from typing import Any

from torch_ingot import _device
from torch_ingot._patch import around


def adapt(module: ModuleType) -> None:
    @around(module, "_get_available_device_type")
    def device_type(original: Any) -> Any:
        return "ingot" if _device.is_available() else original()

    @around(module._OverlappingCpuLoader, "__init__")
    def make_loader(original: Any, loader: Any, resolve_fun: Any, *args: Any, **kwargs: Any) -> None:
        def resolve(item: object) -> Any:
            tensor = resolve_fun(item)
            return tensor if tensor.device.type == loader.device_type else tensor.cpu()

        original(loader, resolve, *args, **kwargs)
