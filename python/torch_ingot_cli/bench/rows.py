"""The benchmarks. A new one is a function that returns its Work, and a line in ROWS."""

import subprocess
import uuid
from dataclasses import replace
from functools import partial
from importlib import resources

import torch
from torch import nn

from torch_ingot_cli.bench import engines, image_layers, memory_bound, models, suite
from torch_ingot_cli.bench.measure import Row, Setting, Work

SMALL_KERNEL = """
kernel void scale(device float* out, device const float* in, uint i [[thread_position_in_grid]]) {{
  out[i] = in[i] * {factor}.0f + 1.0f;
}}
"""


def large_matrix(setting: Setting) -> torch.Tensor:
    side = setting.size(gpu=16384, cpu=2048)
    return torch.randn(side, side, device=setting.device)


def add_large(setting: Setting) -> Work:
    a, b = large_matrix(setting), large_matrix(setting)
    return Work(lambda: a + b, f"{len(a)}x{len(a)} floats", bytes_moved=3 * a.nbytes)


def add_small(setting: Setting) -> Work:
    a, b = torch.randn(256, device=setting.device), torch.randn(256, device=setting.device)
    return Work(lambda: a + b, "256 floats")


def add_then_item(setting: Setting) -> Work:
    a = torch.randn(1, device=setting.device)
    return Work(lambda: (a + a).item(), "1 float")


def cat_cache(setting: Setting) -> Work:
    cache, key = torch.randn(1, 12, 64, 64, device=setting.device), torch.randn(1, 1, 12, 64, device=setting.device)
    parts = [cache, key.transpose(1, 2)]
    return Work(lambda: torch.cat(parts, 2), "a key onto 12x64x64 floats")


def stack_many(setting: Setting) -> Work:
    parts = torch.randn(500, 256, device=setting.device).unbind()
    return Work(lambda: torch.stack(parts), "500 times 256 floats")


def fft(setting: Setting) -> Work:
    a = torch.randn(setting.size(gpu=32768, cpu=64), 1024, dtype=torch.complex64, device=setting.device)
    return Work(lambda: torch.fft.fft(a), f"{len(a)}x1024 complex floats", bytes_moved=2 * a.nbytes)


def sum_over(dim: int | None, setting: Setting) -> Work:
    a = large_matrix(setting)
    return Work(lambda: a.sum(dim), f"{len(a)}x{len(a)} floats", bytes_moved=a.nbytes)


def matmul(dtype: torch.dtype, setting: Setting) -> Work:
    n = setting.size(gpu=4096, cpu=256)
    a, b = torch.randn(2, n, n, device=setting.device).to(dtype)
    return Work(lambda: a @ b, f"{n}x{n}x{n}", flops=2 * n**3)


def matmul_float_high(setting: Setting) -> Work:
    work = matmul(torch.float32, setting)

    def run() -> None:
        torch.set_float32_matmul_precision("high")
        try:
            work.run()
        finally:
            torch.set_float32_matmul_precision("highest")

    return replace(work, run=run)


def convolution_float(setting: Setting) -> Work:
    batch, channels = setting.size(gpu=64, cpu=1), setting.size(gpu=256, cpu=32)
    x = torch.randn(batch, channels, 28, 28, device=setting.device)
    weight = torch.randn(channels, channels, 3, 3, device=setting.device)
    flops = 2 * x.numel() * weight[0].numel()
    return Work(lambda: nn.functional.conv2d(x, weight, padding=1), f"3x3 on {batch}x{channels}x28x28", flops=flops)


def transformer_step(setting: Setting) -> Work:
    layers, width = setting.size(gpu=6, cpu=2), setting.size(gpu=512, cpu=64)
    batch, length = setting.size(gpu=16, cpu=4), setting.size(gpu=256, cpu=32)
    blocks = [nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True) for _ in range(layers)]
    model = nn.Sequential(*blocks).to(setting.device)
    optimizer = torch.optim.AdamW(model.parameters())
    x, y = torch.randn(2, batch, length, width, device=setting.device)

    def step() -> None:
        optimizer.zero_grad()
        (model(x) - y).square().mean().backward()
        optimizer.step()

    return Work(step, f"{layers} layers, {batch}x{length}x{width}")


def unseen_kernel() -> str:
    """Source that no cache holds, whether ours or the driver's."""
    return SMALL_KERNEL.format(factor=uuid.uuid4().int % 2**24)


def compile_kernel(_: Setting) -> Work:
    command = [str(resources.files("torch_ingot") / "ingotc/ingotc"), "-", "--kernel", "scale", "-o", "-"]
    return Work(lambda: subprocess.check_output(command, input=unseen_kernel().encode()), "ingotc alone")


def compile_and_launch(setting: Setting) -> Work:
    a = torch.randn(256, device=setting.device)
    return Work(lambda: torch.ingot.compile_shader(unseen_kernel()).scale(a, a), "with the driver's compiler")


ROWS = [
    Row("add_large", add_large, target=0.95),
    Row("add_small", add_small, target=3),
    Row("add_then_item", add_then_item, target=1),
    Row("cat_cache", cat_cache),
    Row("stack_many", stack_many),
    Row("fft", fft),
    Row("sum_large", partial(sum_over, None), target=0.9),
    Row("sum_rows", partial(sum_over, 1)),
    Row("sum_columns", partial(sum_over, 0)),
    *memory_bound.ROWS,
    *engines.ROWS,
    *image_layers.ROWS,
    Row("matmul_half", partial(matmul, torch.float16), target=0.6),
    Row("matmul_bfloat16", partial(matmul, torch.bfloat16), target=0.5),
    Row("matmul_float", partial(matmul, torch.float32), target=0.9),
    Row("matmul_float_high", matmul_float_high),
    Row("convolution_float", convolution_float),
    Row("transformer_step", transformer_step),
    *models.ROWS,
    *suite.ROWS,
    Row("compile_kernel", compile_kernel, compared=False),
    Row("compile_and_launch", compile_and_launch, compared=False),
]
