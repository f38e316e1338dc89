"""All that generated code knows of a device."""

from dataclasses import dataclass

from torch_ingot import _C, _device


@dataclass(frozen=True)
class Target:
    planner: _C.Planner
    cores: int
    has_double: bool

    @staticmethod
    def of(device: _device.Device) -> "Target":
        index = _device.checked_index(device)
        has_double = "float64" in _device.get_device_properties(index).features
        return Target(_C.Planner(index), _C.planned_cores(index), has_double)

    @property
    def cache_key(self) -> str:
        return f"{bytes(self.planner).hex()} {self.cores} {self.has_double}"
