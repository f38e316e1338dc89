"""`accelerator="ingot"` for Lightning's Trainer and Fabric, under either of the names that each is published as."""

import functools
import importlib
from types import ModuleType
from typing import Any

import torch

from torch_ingot import _device, memory
from torch_ingot.compat.patching import around

Devices = int | str | list[int] | tuple[int, ...]


class _Accelerator:
    """Lightning's Accelerator interface, without its base class: each of the four packages has its own."""

    def setup_device(self, device: torch.device) -> None:
        _device.set_device(device)

    def get_device_stats(self, device: _device.Device) -> dict[str, Any]:
        return memory.memory_stats(device)

    def teardown(self) -> None:
        memory.empty_cache()

    @staticmethod
    def parse_devices(devices: Devices) -> list[int]:
        """Takes a count, -1 for all, or indices in a list or with commas, as Lightning does for CUDA."""
        count = _device.device_count()
        if isinstance(devices, str):
            devices = [int(part) for part in devices.split(",") if part.strip()] if "," in devices else int(devices)
        indices = list(range(count if devices == -1 else devices) if isinstance(devices, int) else devices)
        if not indices or len(set(indices)) != len(indices) or not set(indices) <= set(range(count)):
            raise ValueError(f"devices={devices!r} does not fit the ingot devices, which are {list(range(count))}")
        return indices

    @staticmethod
    def get_parallel_devices(devices: Devices) -> list[torch.device]:
        return [torch.device("ingot", index) for index in _Accelerator.parse_devices(devices)]

    @staticmethod
    def auto_device_count() -> int:
        return _device.device_count()

    @staticmethod
    def is_available() -> bool:
        return _device.is_available()

    @staticmethod
    def name() -> str:
        return "ingot"

    def __reduce__(self) -> tuple[object, ...]:
        # For the strategies that spawn: pickle cannot find this object's class by name.
        return _new_accelerator, (type(self).__bases__[1],)


@functools.cache
def _accelerator_class(base: type) -> type:
    return type("IngotAccelerator", (_Accelerator, base), {})


def _new_accelerator(base: type) -> object:
    return _accelerator_class(base)()


def _instead_of_cuda(original: Any) -> str:
    """CUDA cannot run a backward pass beside an added device."""
    name: str = original()
    return "ingot" if name == "cuda" and _device.is_available() else name


def _adapt(module: ModuleType, connector: type, registry: Any, precision: str, plugin: str, ddp_ids: str) -> None:
    """The last three are the names of attributes, in which Trainer and Fabric differ."""
    single_device, mixed_precision = module.SingleDeviceStrategy, module.MixedPrecision
    for name in "_choose_auto_accelerator", "_choose_gpu_accelerator_backend":
        around(connector, name)(_instead_of_cuda)

    # Lightning gives an accelerator that it does not know the CPU to run on, and CUDA's autocast.
    @around(connector, "_choose_strategy")
    def choose_strategy(original: Any, self: Any) -> Any:
        strategy = original(self)
        if isinstance(self.accelerator, _Accelerator) and isinstance(strategy, single_device):
            return single_device(device=self._parallel_devices[0])
        return strategy

    @around(connector, "_check_and_init_precision")
    def choose_precision(original: Any, self: Any) -> Any:
        is_mixed = getattr(self, precision) in ("16-mixed", "bf16-mixed") and getattr(self, plugin) is None
        if isinstance(self.accelerator, _Accelerator) and is_mixed:
            return mixed_precision(getattr(self, precision), "ingot")
        return original(self)

    strategies = importlib.import_module(single_device.__module__.rpartition(".")[0])

    # Given any indices, it asks for a CUDA stream.
    @around(strategies.DDPStrategy, ddp_ids)
    def ddp_device_ids(original: Any, self: Any) -> Any:
        return None if self.root_device.type == "ingot" else original(self)

    # Last, as it cannot be rolled back.
    registry.register("ingot", _accelerator_class(module.Accelerator), description="Ingot", override=True)


def add_to_trainer(module: ModuleType) -> None:
    names = "_precision_flag", "_precision_plugin_flag", "determine_ddp_device_ids"
    _adapt(module, module._AcceleratorConnector, module.AcceleratorRegistry, *names)


def add_to_fabric(module: ModuleType) -> None:
    names = "_precision_input", "_precision_instance", "_determine_ddp_device_ids"
    _adapt(module, module._Connector, module.ACCELERATOR_REGISTRY, *names)
