"""`torch.cuda` under `redirect_cuda`. docs/guide/cuda.md says what is covered."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

import torch

from torch_ingot import _C, _device, _graphs, _memory_history, memory
from torch_ingot._device import Device
from torch_ingot.compat import redirect
from torch_ingot.compat.patching import add, around, replace

# Ampere's. Scripts read it as "has bfloat16 and fused attention, but no float8".
_CAPABILITY = (8, 0)
# The state of a CUDA generator: a seed and an offset, which older releases padded.
_STATE_BYTES = (16, 816)
# Submodules of `torch.cuda` that define some of its names.
_PARTS = ("graphs", "memory", "random", "streams", "_utils")
# PyTorch asks these too, to learn whether to call into CUDA.
_QUESTIONS = {
    "can_device_access_peer",
    "device_count",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_tf32_supported",
}
# These need nothing of CUDA's, or call functions that are replaced.
_UNCHANGED = {"get_arch_list", "get_gencode_flags", "max_memory_cached", "memory_cached", "reset_max_memory_cached"}
# Private, but PyTorch's documentation tells users to call them.
_MEMORY_TOOLS = ("_dump_snapshot", "_record_memory_history", "_snapshot")


class DeviceProperties(NamedTuple):
    """The fields of CUDA's device properties that have a meaning on any GPU. Sizes are in bytes."""

    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    is_integrated: int
    warp_size: int
    max_threads_per_block: int
    shared_memory_per_block: int


def _get_device_properties(device: Device = None) -> DeviceProperties:
    found = _device.get_device_properties(device)
    return DeviceProperties(
        name=found.name,
        major=_CAPABILITY[0],
        minor=_CAPABILITY[1],
        total_memory=found.total_memory,
        multi_processor_count=_C.planned_cores(_device.checked_index(device)),
        is_integrated=int(found.kind != "discrete"),
        warp_size=found.simd_width,
        max_threads_per_block=found.max_threads_per_threadgroup,
        shared_memory_per_block=found.max_threadgroup_memory,
    )


def _get_device_capability(device: Device = None) -> tuple[int, int]:
    _device.checked_index(device)
    return _CAPABILITY


def _device_memory_used(device: Device = None) -> int:
    free, total = memory.mem_get_info(device)
    return total - free


def _exchange_device(index: int) -> int:
    return _C.exchange_device(index) if index >= 0 else -1


class _DefaultGenerators(Sequence[torch.Generator]):
    """Counts the devices only when it is read, so that the script may still fork."""

    def __len__(self) -> int:
        return _device.device_count()

    def __getitem__(self, index: Any) -> Any:
        return tuple(map(_C.default_generator, range(len(self))))[index]


def _do_nothing(*_: object, **__: object) -> int:
    """For hints to NVIDIA's allocator and marks for NVIDIA's profilers. Some of those return a number."""
    return 0


def _refusal(what: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(f"{what} needs NVIDIA's CUDA, and in this process \"cuda\" names Ingot's device")

    return refuse


def _replacements(cuda: Any) -> dict[str, Any]:
    set_rng_state = redirect.state_setter(_STATE_BYTES)

    def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
        # A checkpoint has a state for each device of the machine that wrote it.
        for index, state in zip(range(_device.device_count()), new_states, strict=False):
            set_rng_state(state, index)

    return redirect.shared_names(cuda, torch.get_device_module("ingot")) | {
        "CUDAGraph": _graphs.Graph,
        "can_device_access_peer": lambda device, peer_device: False,
        "default_generators": _DefaultGenerators(),
        "device_memory_used": _device_memory_used,
        "get_allocator_backend": lambda: "native",
        "get_device_capability": _get_device_capability,
        "get_device_properties": _get_device_properties,
        "ipc_collect": _do_nothing,
        "is_available": redirect.is_available,
        "is_tf32_supported": redirect.is_available,
        "set_rng_state": set_rng_state,
        "set_rng_state_all": set_rng_state_all,
        "_exchange_device": _exchange_device,
        # Dynamo requires two functions.
        "_maybe_exchange_device": lambda index: _exchange_device(index),
        "_get_device_index": torch._utils._get_device_index,
        # Copies of `torch.utils.checkpoint` restore the generator only if this is true.
        "_initialized": True,
        # PyTorch calls this before any real use of CUDA.
        "_lazy_init": _refusal("This call"),
        "_set_allocator_settings": _do_nothing,
    }


def replace_module(cuda: ModuleType) -> None:
    ours = _replacements(cuda)
    for name in _QUESTIONS:
        theirs = (lambda: False) if name == "is_initialized" else getattr(cuda, name)
        ours[name] = redirect.answer_scripts(theirs, ours[name])
    functions = {name for name in cuda.__all__ if inspect.isfunction(getattr(cuda, name, None))}
    ours |= {name: _refusal(f"torch.cuda.{name}") for name in functions - ours.keys() - _UNCHANGED}
    ours |= {name: getattr(_memory_history, name) for name in _MEMORY_TOOLS}
    for module in cuda, *(getattr(cuda, part) for part in _PARTS):
        for name in ours.keys() & vars(module).keys():
            replace(module, name, ours[name])


def ignore_profiler_marks(cuda: ModuleType) -> None:
    for name in "mark", "range_end", "range_pop", "range_push", "range_start":
        replace(cuda.nvtx, name, _do_nothing)
    for name in "start", "stop":
        replace(cuda.profiler, name, _do_nothing)


def look_like_one_build(module: ModuleType) -> None:
    """A script sees the same, whether PyTorch was built for the CPU, for CUDA or for ROCm."""
    backends = module.backends
    replace(backends.cuda, "is_built", redirect.answer_scripts(backends.cuda.is_built, _device.is_built))
    replace(module.version, "cuda", None)
    replace(module.version, "hip", None)
    add(backends.cudnn, "is_available", lambda: False)
    add(backends.cudnn, "version", lambda: None)


def default_to_our_autocast(module: ModuleType) -> None:
    replace(module, "get_autocast_gpu_dtype", lambda: torch.get_autocast_dtype("ingot"))
    replace(module, "set_autocast_gpu_dtype", lambda dtype: torch.set_autocast_dtype("ingot", dtype))
    _C.default_to_our_device_type(module.is_autocast_enabled)
    _C.default_to_our_device_type(module.set_autocast_enabled)


def profile_our_device(module: ModuleType) -> None:
    activity = module.ProfilerActivity

    def renamed(entry: Any) -> Any:
        if isinstance(entry, dict):  # of an activity and the kinds of its events to keep
            return {renamed(key): kinds for key, kinds in entry.items()}
        return activity.PrivateUse1 if entry == activity.CUDA else entry

    @around(module._KinetoProfile, "__init__")
    def init(original: Any, self: Any, *, activities: Any = None, **options: Any) -> None:
        chosen = [renamed(entry) for entry in (module.supported_activities() if activities is None else activities)]
        original(self, activities=[x for i, x in enumerate(chosen) if x not in chosen[:i]], **options)

    @around(module.prof.profile, "__init__")
    def init_autograds(original: Any, self: Any, *args: Any, use_cuda: bool = False, **options: Any) -> None:
        if use_cuda or options.get("use_device") == "cuda":
            options["use_device"] = "ingot"
        original(self, *args, **options)
