import pickle

import pytest
import torch
from torch.cuda import _memory_viz
from torch.ingot import memory

from oracle import DEVICE


@pytest.fixture(autouse=True)
def _stop_recording():
    yield
    memory._record_memory_history(None)


def allocate(size):
    return torch.empty(size, dtype=torch.uint8, device=DEVICE)


def test_the_viewer_reads_a_history(tmp_path):
    memory._record_memory_history()
    kept = allocate(4096)
    allocate(1024)
    memory._dump_snapshot(tmp_path / "a snapshot")
    snapshot = pickle.loads((tmp_path / "a snapshot").read_bytes())
    events = [(event["action"], event["size"]) for event in snapshot["device_traces"][0]]
    assert events == [("alloc", 4096), ("alloc", 1024), ("free_requested", 1024), ("free_completed", 1024)]
    blocks = {block["address"]: block for segment in snapshot["segments"] for block in segment["blocks"]}
    assert blocks[kept.data_ptr()]["frames"][0]["name"] == "allocate"
    assert "allocate" in "".join(_memory_viz.memory(snapshot, str))
    assert "4.0KiB" in _memory_viz.trace(snapshot)


def test_only_the_latest_events_are_kept_until_it_stops():
    memory._record_memory_history(max_entries=2, context=None)
    kept = [allocate(size) for size in (512, 1024, 2048)]
    assert [event["addr"] for event in memory._snapshot()["device_traces"][0]] == [x.data_ptr() for x in kept[1:]]
    memory._record_memory_history(None)
    assert memory._snapshot()["device_traces"][0] == []
