"""The module `torch.ingot`."""

import torch

from torch_ingot import _C, amp, compat, memory, profiler
from torch_ingot._device import (
    DeviceProperties,
    current_device,
    device,
    device_count,
    device_of,
    get_core_count,
    get_device_name,
    get_device_properties,
    get_name,
    is_available,
    is_bf16_supported,
    is_built,
    set_device,
    synchronize,
)
from torch_ingot._graphed_callables import make_graphed_callables
from torch_ingot._graphs import Graph, graph, graph_pool_handle, is_current_stream_capturing
from torch_ingot._random import (
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from torch_ingot._shader import compile_shader, load_library, load_metallib
from torch_ingot._streams import Event, Stream, StreamContext, current_stream, default_stream, set_stream, stream
from torch_ingot.compat import dormancy
from torch_ingot.memory import (
    current_allocated_memory,
    driver_allocated_memory,
    empty_cache,
    get_per_process_memory_fraction,
    host_memory_stats,
    host_memory_stats_as_nested_dict,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_snapshot,
    memory_stats,
    memory_stats_as_nested_dict,
    memory_summary,
    recommended_max_memory,
    reset_accumulated_host_memory_stats,
    reset_accumulated_memory_stats,
    reset_max_memory_allocated,
    reset_peak_host_memory_stats,
    reset_peak_memory_stats,
    set_per_process_memory_fraction,
)

__all__ = [
    "DeviceProperties",
    "Event",
    "Graph",
    "Stream",
    "StreamContext",
    "amp",
    "autotuning_launches",
    "compile_shader",
    "current_allocated_memory",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "device_of",
    "driver_allocated_memory",
    "empty_cache",
    "fallback_counts",
    "get_amp_supported_dtype",
    "get_core_count",
    "get_device_name",
    "get_device_properties",
    "get_name",
    "get_per_process_memory_fraction",
    "get_rng_state",
    "get_rng_state_all",
    "graph",
    "graph_pool_handle",
    "host_memory_stats",
    "host_memory_stats_as_nested_dict",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_built",
    "is_current_stream_capturing",
    "is_initialized",
    "load_library",
    "load_metallib",
    "make_graphed_callables",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory",
    "memory_allocated",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "profiler",
    "recommended_max_memory",
    "reset_accumulated_host_memory_stats",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_peak_host_memory_stats",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "synchronize",
]

# PyTorch looks these up by name. `torch.utils.checkpoint` saves the RNG state only where `_initialized` is true.
_initialized = False
_is_in_bad_fork = _C.is_forked_child


def _lazy_init() -> None:
    global _initialized  # noqa: PLW0603
    _C.checked_device(-1)
    dormancy.wake()
    if any("float64" not in get_device_properties(index).features for index in range(device_count())):
        compat.enable(compat.When.NO_FLOAT64)
    _initialized = True


def __getattr__(name: str) -> object:
    # Inductor looks this name up while it registers its backends. Ingot registers its own then and still raises, as
    # Inductor's registration by name could not include a graph pass.
    if name == "Scheduling":
        with dormancy.internal_imports():
            from torch_ingot import _inductor

            _inductor.register()
    raise AttributeError(f"module 'torch.ingot' has no attribute {name!r}")


def init() -> None:
    """Finds the devices now, which otherwise happens at their first use. Raises an error if there is none."""
    _lazy_init()


def is_initialized() -> bool:
    """Whether PyTorch has used the device in this process."""
    return _initialized and not _is_in_bad_fork()


def get_amp_supported_dtype() -> list[torch.dtype]:
    """The dtypes that `torch.autocast` takes. As on CUDA, float32 makes a region compute in full precision."""
    return [torch.float16, torch.bfloat16, torch.float32]


def autotuning_launches() -> int:
    """How many launches autotuning or fusion may soon make faster. It stops rising once speed has settled."""
    return _C.autotuning_launches() + int(_C.fusion_statistics()["unsettled_launches"])


def fallback_counts() -> dict[str, int]:
    """How many times each op has run on the CPU for lack of a kernel."""
    return _C.fallback_counts()
