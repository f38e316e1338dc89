"""Index arithmetic runs in 32 bits only where every intermediate value fits."""

import re

import pytest
import torch
import torch.nn.functional as F
from torch._inductor.utils import run_and_get_code

from compiled import assert_matches_eager
from oracle import DEVICE, THOROUGH, sample


def test_large_products_on_the_way_to_small_indices():
    def function(x, target):
        i = torch.arange(50, device=x.device)
        target[i * 3_000_000_000 // 1_000_000_007] = x[(i * 2_000_000_011 + 5) % 97]
        return x[(i * 50_000_000).clamp(max=96)], x[torch.arange(50, device=x.device) * 90_000_000 // 60_000_000].sum()

    assert_matches_eager(function, (sample(97), sample(150)), tolerance=1e-5)


def test_one_graph_serves_sizes_and_integers_of_both_widths():
    def function(x, factor):
        i = torch.arange(len(x), device=x.device)
        return x[i * (len(x) - 1) // len(x)], x[i * factor // (factor + 1)]

    assert_matches_eager(function, (sample(50), 7), (sample(70_001), 7), (sample(50), 2**40), dynamic=True)


@pytest.mark.parametrize("dynamic", [False, pytest.param(True, marks=THOROUGH)])
def test_ordinary_kernels_get_tight_bounds(dynamic):
    def function(x):
        return F.pad(x.transpose(1, 2), (1, 2)).softmax(1), torch.cat([x, -x], 1).flatten()[::3] + 1

    x = sample(20, 30, 40).to(DEVICE)
    _, (code,) = run_and_get_code(torch.compile(function, dynamic=dynamic), x)
    bounds = [int(bound) for bound in re.findall(r"largest_index=(\d+)", code)]
    assert bounds
    assert max(bounds) < 4 * x.numel()


@THOROUGH
def test_an_index_that_overflows_after_a_clamp_is_checked():
    def function(table, x):
        return table[x.clamp(0, 200).to(torch.int8).long()]

    table = sample(256).to(DEVICE)
    assert torch.compile(function)(table, torch.tensor([150], device=DEVICE)) == table[150 - 256]
