"""Finding, choosing and waiting for devices."""

from dataclasses import dataclass

import torch

import torch_ingot_platform
from torch_ingot import _C

Device = torch.device | str | int | None


def index_of(device: Device) -> int:
    """The index that `_C` takes for what a user passed: -1 is the current device."""
    if device is None:
        return -1
    if isinstance(device, int):
        return device
    device = torch.device(device)
    if device.type != "ingot":
        raise ValueError(f"Expected an ingot device, but got: {device}")
    return -1 if device.index is None else device.index


def checked_index(device: Device) -> int:
    """The index of the device that a user passed, which must exist."""
    return _C.checked_device(index_of(device))


@dataclass(frozen=True)
class DeviceProperties:
    """What `get_device_properties` returns. Sizes are in bytes."""

    name: str
    driver: str
    kind: str
    """One of "discrete", "integrated", "virtual" and "cpu"."""
    total_memory: int
    multi_processor_count: int
    """0 where the driver does not say."""
    simd_width: int
    max_threads_per_threadgroup: int
    max_threadgroup_memory: int
    features: frozenset[str]
    """Optional features, such as "float64"."""


def device_count() -> int:
    """The number of usable devices. The first is the best."""
    return _C.device_count()


def is_built() -> bool:
    """Always true, as `torch.ingot` exists only where Ingot is installed. `is_available` tells if there is a device."""
    return True


def is_available() -> bool:
    """Whether there is a usable device. If not, using one raises an error that says why."""
    return device_count() > 0


def current_device() -> int:
    """The index of this thread's current device, which "ingot" without an index names."""
    return _C.checked_device(-1)


def set_device(device: Device) -> None:
    """Makes `device` this thread's current device."""
    _C.exchange_device(index_of(device))


class device:
    """A context manager that makes a device current. None or a negative index changes nothing."""

    def __init__(self, device: Device) -> None:
        self._index = index_of(device)
        self._previous: list[int] = []

    def __enter__(self) -> None:
        self._previous.append(_C.exchange_device(self._index) if self._index >= 0 else -1)

    def __exit__(self, *exception: object) -> None:
        if (previous := self._previous.pop()) >= 0:
            _C.exchange_device(previous)


class device_of(device):
    """A context manager that makes the device of a tensor or storage current. One elsewhere changes nothing."""

    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == "ingot" else None)


def get_device_properties(device: Device = None) -> DeviceProperties:
    return DeviceProperties(**_C.describe_device(index_of(device)))


def get_device_name(device: Device = None) -> str:
    return get_device_properties(device).name


def get_core_count(device: Device = None) -> int:
    """The number of multiprocessors, compute units or CPU threads. It is 0 where the driver does not say."""
    properties = get_device_properties(device)
    return torch_ingot_platform.usable_cpu_count() if properties.kind == "cpu" else properties.multi_processor_count


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Every device computes with bfloat16. Without emulation, it must also have matrix instructions for it."""
    return is_available() and (including_emulation or "bfloat-matrix" in get_device_properties().features)


def synchronize(device: Device = None) -> None:
    """Waits for all work on the device, and raises any error that its kernels have reported."""
    _C.synchronize(index_of(device))


# The name in torch.backends.mps.
get_name = get_device_name
