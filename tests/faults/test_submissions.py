"""Desktop drivers reset a GPU that spends seconds on one submission."""

import math

import pytest
import torch
import torch.nn.functional as F

from oracle import DEVICE

SOURCE = """
    kernel void mark(device uchar* marks, device const uchar* ballast, constant uint& row, constant uint& rows,
                     uint3 at [[thread_position_in_grid]]) {
      marks[at.x + row * (at.y + rows * at.z)] += 1 + ballast[0];
    }
"""


@pytest.mark.parametrize("grid", [(4_200_001, 1, 1), (2051, 2049, 1), (1_400_003, 1, 3)])
def test_a_kernel_with_much_work_is_submitted_in_pieces(grid, tmp_path):
    properties = torch.ingot.get_device_properties()
    most_work = min(max(properties.total_memory // 64 if properties.kind == "discrete" else 0, 64 << 20), 2 << 30)
    ballast = torch.empty(4 * most_work, dtype=torch.uint8, device=DEVICE)
    ballast[0] = 0
    marks = torch.zeros(math.prod(grid), dtype=torch.uint8, device=DEVICE)
    mark = torch.ingot.compile_shader(SOURCE).mark
    mark(marks, ballast, *grid[:2], threads=grid)
    graph = torch.ingot.Graph()
    with torch.ingot.graph(graph):
        mark(marks, ballast, *grid[:2], threads=grid)
    graph.replay()
    graph.debug_dump(tmp_path / "dump")
    assert 3 <= (tmp_path / "dump").read_text().count("submission") <= 6
    assert marks.cpu().eq(2).all()


def ones(*sizes):
    return torch.ones(sizes, device=DEVICE)


@pytest.mark.skipif(torch.ingot.get_device_properties().kind != "cpu", reason="the sizes suit a CPU device's rate")
@pytest.mark.parametrize(
    "op",
    [
        lambda: ones(1536, 1536) @ ones(1536, 1536),
        lambda: F.conv2d(ones(1, 64, 128, 128), ones(64, 64, 9, 9)),
        lambda: F.scaled_dot_product_attention(*[ones(1, 16, 2048, 64)] * 3),
        lambda: torch.cdist(ones(1024, 256), ones(1024, 256), p=1),
        lambda: F.avg_pool2d(ones(1, 8, 256, 256), 33, stride=1),
    ],
    ids=["matmul", "convolution", "attention", "cdist", "pooling"],
)
def test_an_op_with_much_arithmetic_over_few_bytes_is_submitted_in_pieces(op, tmp_path):
    graph = torch.ingot.Graph()
    with torch.ingot.graph(graph):
        op()
    graph.debug_dump(tmp_path / "dump")
    assert (tmp_path / "dump").read_text().count("submission") >= 4
