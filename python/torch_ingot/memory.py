"""Memory figures, in bytes, and the limit. They count tensors, not Ingot's own buffers."""

from collections.abc import Iterator
from typing import Any

import torch

from torch_ingot import _C
from torch_ingot._device import Device, checked_index, get_device_name, get_device_properties, index_of
from torch_ingot._memory_history import _dump_snapshot, _record_memory_history, _snapshot  # noqa: F401

_MAX_FRACTION = 2

_SUMMARY_ROWS = {
    "Allocated memory": "allocated_bytes",
    "Active memory": "active_bytes",
    "Requested memory": "requested_bytes",
    "Reserved memory": "reserved_bytes",
    "Non-releasable memory": "inactive_split_bytes",
    "Allocations": "allocation",
    "Active blocks": "active",
    "Reserved segments": "segment",
    "Non-releasable blocks": "inactive_split",
}
_SUMMARY_FIGURES = ("current", "peak", "allocated", "freed")


def memory_allocated(device: Device = None) -> int:
    """What live tensors occupy."""
    return _C.allocated_bytes(index_of(device))[0]


def max_memory_allocated(device: Device = None) -> int:
    return _C.allocated_bytes(index_of(device))[1]


def memory_reserved(device: Device = None) -> int:
    """What is held from the driver: live tensors and the cache of freed blocks."""
    return _C.reserved_bytes(index_of(device))[0]


def max_memory_reserved(device: Device = None) -> int:
    return _C.reserved_bytes(index_of(device))[1]


def recommended_max_memory(device: Device = None) -> int:
    """The size of the device's memory, of which `set_per_process_memory_fraction` takes a share."""
    return get_device_properties(device).total_memory


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The device's free and total memory. The first allows for other processes, where the driver can tell."""
    return torch.accelerator.get_memory_info(checked_index(device))


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Limits `memory_reserved` to a share of the device's memory. Going past it raises `torch.OutOfMemoryError`.

    As in `torch.mps`, `fraction` runs from 0 to 2, and 0 lifts the limit.
    """
    if isinstance(fraction, bool) or not isinstance(fraction, int | float):
        raise TypeError(f"set_per_process_memory_fraction: the fraction must be a float, not {type(fraction).__name__}")
    if not 0 <= fraction <= _MAX_FRACTION:
        raise ValueError(f"set_per_process_memory_fraction: the fraction must be from 0 to 2, not {fraction}")
    _C.set_memory_limit(index_of(device), round(fraction * recommended_max_memory(device)) if fraction else None)


def get_per_process_memory_fraction(device: Device = None) -> float:
    """The limit as a share of the device's memory, or 1.0 if there is none."""
    limit = _C.memory_limit(index_of(device))
    return 1.0 if limit is None else limit / recommended_max_memory(device)


def empty_cache() -> None:
    """Waits for pending work, then returns all cached blocks, pinned ones too, to the driver."""
    _C.empty_cache()


def _flatten(figures: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, int]]:
    for key, value in sorted(figures.items()):
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def memory_stats_as_nested_dict(device: Device = None) -> dict[str, Any]:
    return torch._C._accelerator_getDeviceStats(checked_index(device))


def memory_stats(device: Device = None) -> dict[str, int]:
    """The allocator's statistics, under the keys of `torch.cuda.memory_stats`, such as "reserved_bytes.all.peak"."""
    return dict(_flatten(memory_stats_as_nested_dict(device)))


def reset_peak_memory_stats(device: Device = None) -> None:
    """Sets every peak to its current figure."""
    torch.accelerator.reset_peak_memory_stats(checked_index(device))


def reset_accumulated_memory_stats(device: Device = None) -> None:
    """Zeroes the "allocated" and "freed" totals, and the counts of retries and failures."""
    torch.accelerator.reset_accumulated_memory_stats(checked_index(device))


def memory_snapshot() -> list[dict[str, Any]]:
    """Every segment that is held from a driver, with its blocks, as `torch.cuda.memory_snapshot` lists them."""
    return _C.memory_segments()


def _describe_bytes(count: int) -> str:
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= size:
            return f"{count / size:.2f} {unit}"
    return f"{count} B"


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """`memory_stats` as a table. `abbreviated` leaves out the split into large and small blocks."""
    stats = memory_stats_as_nested_dict(device)
    rows = [["", *_SUMMARY_FIGURES]]
    for title, key in _SUMMARY_ROWS.items():
        pools = {"all": title} | ({} if abbreviated else {"large_pool": "  large pool", "small_pool": "  small pool"})
        describe = _describe_bytes if key.endswith("_bytes") else str
        rows += [[label, *(describe(stats[key][pool][f]) for f in _SUMMARY_FIGURES)] for pool, label in pools.items()]
    return "\n".join(
        [
            f"Memory of ingot:{checked_index(device)} ({get_device_name(device)})",
            f"Out-of-memory errors: {stats['num_ooms']}. Retries with an emptied cache: {stats['num_alloc_retries']}.",
            *(f"{label:<22}" + "".join(f"{cell:>14}" for cell in cells) for label, *cells in rows),
        ]
    )


def host_memory_stats_as_nested_dict() -> dict[str, Any]:
    return _C.host_memory_stats()


def host_memory_stats() -> dict[str, int]:
    """Statistics of pinned memory: "active_bytes" is what tensors occupy, and "allocated_bytes" includes the cache."""
    return dict(_flatten(host_memory_stats_as_nested_dict()))


def reset_peak_host_memory_stats() -> None:
    _C.reset_peak_host_memory()


def reset_accumulated_host_memory_stats() -> None:
    _C.reset_accumulated_host_memory()


# The names in torch.mps, and an older one in torch.cuda.
current_allocated_memory = memory_allocated
driver_allocated_memory = memory_reserved
reset_max_memory_allocated = reset_peak_memory_stats
