import ctypes
import gc
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from faults import driver
from oracle import DEVICE

THREADS = 8
STREAMS = 4
ROUNDS = 5
OPS_IN_A_TURN = 10
MOST_CHAINS = 10  # that a turn's ops can form
KIB, MIB = 1 << 10, 1 << 20


class MallocFigures(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]


def heap_bytes():
    """What malloc has handed out, which unlike the resident size shows a leak of a few bytes an op."""
    read = ctypes.CDLL(None).mallinfo2
    read.restype = MallocFigures
    figures = read()
    return figures.field4 + figures.field7  # hblkhd and uordblks


def work(stream, seed, turns):
    chance = random.Random(seed)
    with stream:
        for _ in range(turns):
            rows, columns = chance.randint(2, 60), chance.randint(2, 60)
            x = torch.full((rows, columns), 2.0, device=DEVICE)
            y = torch.ones(columns).to(DEVICE)
            z = torch.cat([x * y, x + chance.randrange(1000)]).t().contiguous()
            z = z[:, :rows].neg().relu_().add_(3)
            stream.record_event(torch.ingot.Event(enable_timing=chance.random() < 0.5))
            z.record_stream(torch.ingot.default_stream())
            assert z[-1, -1].item() == 3


def soak(ops):
    streams = [torch.ingot.default_stream(), *(torch.ingot.Stream() for _ in range(STREAMS - 1))]
    for stream in streams:
        with stream:
            torch.zeros(33 * MIB, dtype=torch.uint8).to(DEVICE)  # the ring of uploads grows to its full size
    turns = ops // (ROUNDS * THREADS * OPS_IN_A_TURN)
    figures = []
    with ThreadPoolExecutor(THREADS) as pool:
        for number in range(ROUNDS + 1):
            list(pool.map(work, streams * 2, range(number * THREADS, (number + 1) * THREADS), [turns] * THREADS))
            reserved = torch.ingot.memory_reserved()
            with pytest.raises(torch.OutOfMemoryError):
                torch.empty(1 << 46, device=DEVICE)  # empties the runtime's own caches too
            gc.collect()
            figures.append({"heap": heap_bytes(), "reserved": reserved, "left": torch.ingot.memory_reserved()})
            figures[-1] |= driver.live_objects()
    return figures


# Forced, since a compile in the background would hold megabytes at whatever moment the heap is measured.
@pytest.mark.parametrize("fusion", [{"INGOT_FUSION": "0"}, {"INGOT_DEBUG": "force-fusion"}], ids=["plain", "fused"])
def test_memory_stays_flat(in_new_process, pytestconfig, fusion):
    ops = pytestconfig.option.soak
    warming, first, *later = in_new_process(soak, ops, seconds=300 + ops // 100, **{"INGOT_DEBUG": ""} | fusion)
    print(first, *later, sep="\n")
    for figures in later:
        # Threads that share a stream cut its chains at new places, and the driver keeps each kernel's code.
        fused = figures["CreateComputePipelines"] - first["CreateComputePipelines"]
        assert fused <= MOST_CHAINS
        assert figures["heap"] < first["heap"] + 256 * KIB + fused * MIB
        assert figures["reserved"] <= first["reserved"]
        assert figures["left"] == 0
        # Each stream's ring of arguments grows from one buffer to three as it is first filled.
        assert figures["AllocateMemory"] <= warming["AllocateMemory"] + 2 * STREAMS
        assert figures["CreateQueryPool"] == first["CreateQueryPool"]
