"""Matmul, convolution and attention at round sizes."""

from functools import partial

import torch
from torch.nn import functional

from torch_ingot_cli.bench.row import Row, Setting, Work, both_passes, dimensions


def matmul(dtype: torch.dtype, setting: Setting) -> Work:
    n = setting.size(gpu=4096, cpu=256)
    a, b = torch.randn(2, n, n, dtype=dtype)
    return Work(lambda: a @ b, f"{n}x{n}x{n}", flops=2 * n**3)


def matmul_float_high(setting: Setting) -> Work:
    setting.resources.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    torch.set_float32_matmul_precision("high")
    return matmul(torch.float32, setting)


def convolution_float(setting: Setting) -> Work:
    batch, channels = setting.size(gpu=64, cpu=1), setting.size(gpu=256, cpu=32)
    x, weight = torch.randn(batch, channels, 28, 28), torch.randn(channels, channels, 3, 3)
    flops = 2 * x.numel() * weight[0].numel()
    return Work(lambda: functional.conv2d(x, weight, padding=1), f"3x3 on {dimensions(x.shape)}", flops=flops)


def attention(setting: Setting) -> Work:
    shape = (setting.size(gpu=8, cpu=1), 12, setting.size(gpu=1024, cpu=128), 64)
    q, k, v = (torch.randn(shape, dtype=torch.bfloat16) for _ in range(3))
    run = both_passes(lambda: functional.scaled_dot_product_attention(q, k, v, is_causal=True), [q, k, v])
    return Work(run, f"{dimensions(shape)} causal, both passes")


ROWS = [
    Row("matmul_half", partial(matmul, torch.float16), target=0.6),
    Row("matmul_bfloat16", partial(matmul, torch.bfloat16), target=0.5),
    Row("matmul_float", partial(matmul, torch.float32), target=0.9),
    Row("matmul_float_high", matmul_float_high),
    Row("convolution_float", convolution_float),
    Row("attention", attention, target=0.7, memory_target=1.15),
]
