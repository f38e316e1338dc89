"""A long loop gives the right result or an error. test_poor_devices.py runs this on a driver that cuts loops."""

import pytest
import torch
import torch.nn.functional as F

import ingotc
from oracle import DEVICE

COUNT = """
    kernel void f(volatile device int* counts, constant long& rounds, uint i [[thread_position_in_grid]]) {
      BEFORE;
      for (long round = 0; round < rounds; ++round) {
        for (int k = 0; k < 1000 + int(i); ++k) counts[i] = counts[i] + 1;
        if (counts[i] == -1) return;
      }
    }"""
PROLOGUES = ["", "if (i == 2) return", "metal::simd_sum(i)", "threadgroup_barrier(metal::mem_flags::mem_none)"]


def assert_right_or_refused(compute, expected):
    try:
        result = compute().cpu()
    except RuntimeError as error:
        assert "Mesa 26.2 or later" in str(error)
        assert "Mesa 26.2" not in torch.ingot.get_device_properties().driver
    else:
        torch.testing.assert_close(result, expected, rtol=1e-3, atol=0)


@pytest.mark.parametrize("prologue", PROLOGUES)
def test_a_users_kernel(prologue):
    kernel = torch.ingot.compile_shader(COUNT.replace("BEFORE", prologue)).f

    def count(rounds):
        counts = torch.zeros(3, dtype=torch.int32, device=DEVICE)
        kernel(counts, rounds)
        return counts[:2]

    assert_right_or_refused(lambda: count(70), torch.tensor([70_000, 70_070], dtype=torch.int32))
    assert count(60).tolist() == [60_000, 60_060]


def test_a_built_in_kernel():
    image = torch.ones(1, 1, 600, 600, device=DEVICE)
    assert_right_or_refused(lambda: F.adaptive_avg_pool2d(image, 2), torch.ones(1, 1, 2, 2))


def test_only_a_kernel_with_a_loop_is_checked():
    straight = "kernel void f(device int* x) { x[0] += 1; }"
    for source, is_checked in (straight, False), (COUNT.replace("BEFORE", ""), True):
        plain, checked = (ingotc.spirv(source, "--target", target) for target in ("simd=8", "simd=8,loop-limit"))
        assert (plain != checked) == is_checked
