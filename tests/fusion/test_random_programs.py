"""Seeded programs give the same bits with fusion off, forced, and coming and going at random."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import torch

from fusion.fused import FORCED, OFF, WHEN_HOT, assert_same_bits
from fusion.programs import Program
from torch_ingot import _C

LENGTH = 12


def run(seed, mode, **options):
    _C.set_fusion_mode(mode)
    return Program(seed, **options).run(LENGTH)


def interfere():
    action = random.randrange(12)
    if action < 3:
        _C.set_fusion_mode([OFF, WHEN_HOT, FORCED][action])
    elif action == 3:
        time.sleep(0.005)
    elif action == 4:
        torch.ingot.empty_cache()


def test_forced_and_at_random(seeds):
    kernels = _C.fusion_statistics()["kernels"]
    for seed in seeds:
        print("seed", seed)
        plain = run(seed, OFF)
        assert_same_bits(run(seed, FORCED), plain)
        assert_same_bits(run(seed, WHEN_HOT, between_steps=interfere), plain)
    assert _C.fusion_statistics()["kernels"] > kernels + len(seeds)


def test_threads_that_share_a_stream(seeds):
    seeds = seeds[:4]
    plain = [run(seed, OFF) for seed in seeds]
    for mode in FORCED, WHEN_HOT, WHEN_HOT:
        with ThreadPoolExecutor(len(seeds)) as pool:
            assert_same_bits(list(pool.map(run, seeds, [mode] * len(seeds))), plain)
