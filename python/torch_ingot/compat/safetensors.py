"""safetensors refuses a device that is not on its list, so files are opened for the CPU and their tensors moved."""

from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from torch_ingot.compat.patching import replace


class _MovingProxy:
    """A proxy for an open file or a slice of a tensor, which moves the tensors that it returns."""

    def __init__(self, source: Any, device: torch.device) -> None:
        self._source, self._device = source, device

    def _move(self, result: Any) -> Any:
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(self._device), result)

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._source, name)
        if name == "get_slice":
            return lambda *args, **kwargs: _MovingProxy(method(*args, **kwargs), self._device)
        return lambda *args, **kwargs: self._move(method(*args, **kwargs))

    def __getitem__(self, index: Any) -> Any:
        return self._move(self._source[index])

    def __enter__(self) -> "_MovingProxy":
        self._source.__enter__()
        return self

    def __exit__(self, *exception: object) -> Any:
        return self._source.__exit__(*exception)


class _Opener(type):
    """The metaclass of the new `safe_open`, which must stay a class. The library's own cannot be subclassed."""

    original: Any

    def __call__(cls, filename: Any, framework: str, device: Any = "cpu", *args: Any, **kwargs: Any) -> Any:
        if str(device).partition(":")[0] != "ingot" or framework not in ("pt", "torch", "pytorch"):
            return cls.original(filename, framework, device, *args, **kwargs)
        return _MovingProxy(cls.original(filename, framework, "cpu", *args, **kwargs), torch.device(device))

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance._source if isinstance(instance, _MovingProxy) else instance, cls.original)


def open_on_the_cpu(module: ModuleType) -> None:
    original = module.safe_open
    if not isinstance(original, _Opener):
        replace(module, "safe_open", _Opener("safe_open", (), {"original": original, "__doc__": original.__doc__}))
