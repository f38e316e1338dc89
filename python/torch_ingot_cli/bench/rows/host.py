"""Ops so small that the host's time is all that counts."""

import torch

from torch_ingot_cli.bench.row import Row, Setting, Work


def add_small(_: Setting) -> Work:
    a, b = torch.randn(256), torch.randn(256)
    return Work(lambda: a + b, "256 floats")


def add_then_item(_: Setting) -> Work:
    a = torch.randn(1)
    return Work(lambda: (a + a).item(), "1 float")


def cat_cache(_: Setting) -> Work:
    parts = [torch.randn(1, 12, 64, 64), torch.randn(1, 1, 12, 64).transpose(1, 2)]
    return Work(lambda: torch.cat(parts, 2), "a key onto 12x64x64 floats")


def stack_many(_: Setting) -> Work:
    parts = torch.randn(500, 256).unbind()
    return Work(lambda: torch.stack(parts), "500 times 256 floats")


ROWS = [
    Row("add_small", add_small, target=3),
    Row("add_then_item", add_then_item, target=1),
    Row("cat_cache", cat_cache),
    Row("stack_many", stack_many),
]
