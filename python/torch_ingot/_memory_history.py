"""A history of allocations, for PyTorch's memory viewer."""

import os
import pickle
import sys
from pathlib import Path
from typing import Any

from torch_ingot import _C
from torch_ingot._device import Device, device_count


def _record_memory_history(
    enabled: str | bool | None = "all",
    context: str | None = "all",
    stacks: str = "all",
    max_entries: int = sys.maxsize,
    device: Device = None,
    clear_history: bool = False,
) -> None:
    """Starts to log the allocations and frees of every device, or with `enabled=None` stops and drops the log.

    Args:
        context: None leaves out the Python stack of each allocation.
        stacks, device: have no effect.
        max_entries: how many of the latest events are kept.
    """
    if enabled not in ("all", "state", True, False, None):
        raise ValueError(f"_record_memory_history: enabled must be 'all', 'state' or None, not {enabled!r}")
    if max_entries < 1:
        raise ValueError(f"_record_memory_history: max_entries must be positive, not {max_entries}")
    if clear_history:
        _C.record_memory_history(0, False)
    _C.record_memory_history(max_entries if enabled else 0, context is not None)


def _snapshot(device: Device = None) -> dict[str, Any]:
    """The segments and the log of every device, as `torch.cuda.memory._snapshot` gives them."""
    traces: list[list[dict[str, Any]]] = [[] for _ in range(device_count())]
    live: dict[tuple[int, int], dict[str, Any]] = {}
    for index, event in _C.memory_history():
        if event["action"] == "alloc":
            live[index, event["addr"]] = event
        else:
            event["stream"] = live.pop((index, event["addr"]), event)["stream"]
            traces[index].append(event | {"action": "free_requested"})
        traces[index].append(event)
    segments = _C.memory_segments()
    for segment in segments:
        segment["frames"] = []
        for block in segment["blocks"]:
            block["frames"] = live.get((segment["device"], block["address"]), {}).get("frames", [])
    return {"segments": segments, "device_traces": traces}


def _dump_snapshot(filename: str | os.PathLike[str] = "dump_snapshot.pickle") -> None:
    """Writes `_snapshot()` to a file that the viewer opens."""
    Path(filename).write_bytes(pickle.dumps(_snapshot()))
