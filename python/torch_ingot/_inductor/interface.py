"""What Dynamo and Inductor ask of a device."""

from dataclasses import replace
from typing import Any

import torch
from torch._dynamo.device_interface import DeviceInterface
from torch._inductor.codegen.common import DeviceOpOverrides

from torch_ingot import _device, _streams, memory
from torch_ingot._inductor.target import Target


class Interface(DeviceInterface):
    device = _device.device
    Event = _streams.Event
    Stream = _streams.Stream

    class Worker:
        set_device = staticmethod(_device.set_device)
        current_device = staticmethod(_device.current_device)

        # Inductor calls this before it starts its workers, even for the CPU. They never use the device.
        @staticmethod
        def get_device_properties(device: Any = None) -> None:
            return None

    current_device = staticmethod(_device.current_device)
    set_device = staticmethod(_device.set_device)
    device_count = staticmethod(_device.device_count)
    synchronize = staticmethod(_device.synchronize)
    stream = staticmethod(_streams.stream)
    current_stream = staticmethod(_streams.current_stream)
    set_stream = staticmethod(_streams.set_stream)
    memory_allocated = staticmethod(memory.memory_allocated)

    # Counting devices would load Vulkan into a process that compiles only for the CPU, and may fork later.
    @staticmethod
    def is_available() -> bool:
        return bool(torch.get_device_module("ingot").is_initialized())

    @classmethod
    def get_device_properties(cls, device: Any = None) -> _device.DeviceProperties:
        return replace(_device.get_device_properties(device), multi_processor_count=Target.of(device).cores)

    @staticmethod
    def get_compute_capability(device: Any = None) -> str:
        return ""

    @staticmethod
    def is_bf16_supported(including_emulation: bool = False) -> bool:
        return True


class OpOverrides(DeviceOpOverrides):
    def set_device(self, device_idx: int) -> str:
        return f"torch.ingot.set_device({device_idx})"

    def synchronize(self) -> str:
        return "torch.ingot.synchronize()"

    def device_guard(self, device_idx: int) -> str:
        return f"torch.ingot.device({device_idx})"
