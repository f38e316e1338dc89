"""`nn.DataParallel`."""

import itertools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from torch_ingot import _device
from torch_ingot.compat.patching import add, around


def _is_ours(tensor: Tensor) -> bool:
    return tensor.device.type == "ingot"


def _device_of(module: nn.Module) -> torch.device:
    first = next(itertools.chain(module.parameters(), module.buffers()), None)
    return torch.device("cpu") if first is None else first.device


def _choose_devices(wrapper: Any) -> None:
    """With empty `device_ids`, `forward` just calls the module, as it does where there is no accelerator."""
    home = _device_of(wrapper.module)
    if home.type != "ingot":
        wrapper.device_ids = []
        return
    device_ids, output_device = wrapper._requested_devices
    if device_ids is None:
        device_ids = [home.index, *(index for index in range(_device.device_count()) if index != home.index)]
    wrapper.device_ids = [_device.checked_index(device) for device in device_ids]
    wrapper.output_device = wrapper.device_ids[0] if output_device is None else _device.checked_index(output_device)
    wrapper.src_device_obj = torch.device("ingot", wrapper.device_ids[0])
    if len(wrapper.device_ids) == 1:
        wrapper.module.to(wrapper.src_device_obj)


def follow_the_module(module: ModuleType) -> None:
    @around(module.DataParallel, "__init__")
    def init(
        original: Any, self: Any, module: nn.Module, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        if _device_of(module).type not in ("ingot", "cpu", "meta"):
            original(self, module, device_ids, output_device, dim)
            return
        nn.Module.__init__(self)
        self.module, self.dim, self._requested_devices = module, dim, (device_ids, output_device)
        _choose_devices(self)

    # For `DataParallel(model).to(device)`.
    def apply(self: Any, *args: Any, **kwargs: Any) -> Any:
        nn.Module._apply(self, *args, **kwargs)
        if hasattr(self, "_requested_devices"):
            _choose_devices(self)
        return self

    add(module.DataParallel, "_apply", apply)


def copy_between_devices(comm: ModuleType) -> None:
    index_of, complex_as_real = comm._get_device_index, comm._handle_complex

    def move(tensor: Tensor, index: int) -> Tensor:
        """PyTorch's callers expect complex tensors back as real ones, and name the CPU -1."""
        moved: Tensor = complex_as_real(tensor).to("cpu" if index < 0 else torch.device("ingot", index))
        return moved

    @around(comm, "scatter")
    def scatter(
        original: Any, tensor: Tensor, devices: Any = None, chunk_sizes: Any = None, dim: int = 0, *args: Any, **kw: Any
    ) -> Any:
        # Devices come as bare indices. For a CPU tensor, PyTorch has already taken them for the accelerator's.
        if devices is None or not (_is_ours(tensor) or tensor.is_cpu):
            return original(tensor, devices, chunk_sizes, dim, *args, **kw)
        chunks = tensor.chunk(len(devices), dim) if chunk_sizes is None else tensor.split(list(chunk_sizes), dim)
        return tuple(move(chunk, index_of(device)) for chunk, device in zip(chunks, devices, strict=False))

    @around(comm, "gather")
    def gather(original: Any, tensors: Sequence[Tensor], dim: int = 0, destination: Any = None, **kwargs: Any) -> Any:
        if kwargs or not any(map(_is_ours, tensors)):
            return original(tensors, dim, destination, **kwargs)
        index = _device.current_device() if destination is None else index_of(destination, allow_cpu=True)
        return torch.cat([move(tensor, index) for tensor in tensors], dim % tensors[0].dim())

    @around(comm, "broadcast_coalesced")
    def broadcast(original: Any, tensors: Sequence[Tensor], devices: Any, *args: Any, **kwargs: Any) -> Any:
        if not any(map(_is_ours, tensors)):
            return original(tensors, devices, *args, **kwargs)
        return [[move(tensor, index_of(device)) for tensor in tensors] for device in devices]

    @around(comm, "reduce_add")
    def reduce_add(original: Any, inputs: Sequence[Tensor], destination: Any = None) -> Any:
        if not any(map(_is_ours, inputs)):
            return original(inputs, destination)
        first, *rest = (tensor.to(torch.device("ingot", _device.checked_index(destination))) for tensor in inputs)
        return sum(rest, first)


def autocast_in_replicas(module: ModuleType) -> None:
    @around(module, "parallel_apply")
    def parallel_apply(original: Any, modules: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
        if torch.is_autocast_enabled("ingot"):
            dtype = torch.get_autocast_dtype("ingot")
            modules = [_under_autocast(replica, dtype) for replica in modules]
        return original(modules, *args, **kwargs)


def _under_autocast(replica: nn.Module, dtype: torch.dtype) -> Any:
    return torch.autocast("ingot", dtype)(lambda *args, **kwargs: replica(*args, **kwargs))
