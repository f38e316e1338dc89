"""Matmul, convolution and attention at round sizes."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import torch
from torch.nn import functional

from torch_ingot_cli.bench.row import Row, Setting, UnsupportedError, Work, both_passes, dimensions


def matmul(dtype: torch.dtype, setting: Setting, side: int = 4096) -> Work:
    n = setting.size(gpu=side, cpu=side // 16)
    a, b = torch.randn(2, n, n, dtype=dtype)
    return Work(lambda: a @ b, f"{n}x{n}x{n}", flops=2 * n**3)


def matmul_float_high(setting: Setting) -> Work:
    setting.resources.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    torch.set_float32_matmul_precision("high")
    return matmul(torch.float32, setting)


def matmul_double(setting: Setting) -> Work:
    if setting.device == "ingot" and "float64" not in torch.get_device_module("ingot").get_device_properties().features:
        raise UnsupportedError("the device has no float64")
    return matmul(torch.float64, setting)


def matmul_int8(setting: Setting) -> Work:
    """In a linear layer's layout, which is also cuBLAS's fastest."""
    n = setting.size(gpu=4096, cpu=256)
    x, weight = torch.randint(-127, 127, (2, n, n), dtype=torch.int8)
    return Work(partial(torch._int_mm, x, weight.T), f"{n}x{n}x{n} NT", flops=2 * n**3, tolerance=0)


def linear_of_few_rows(rows: int, setting: Setting) -> Work:
    """The weight is larger than any cache."""
    n, k = setting.size(gpu=14336, cpu=896), setting.size(gpu=4096, cpu=256)
    x, weight = torch.randn(rows, k, dtype=torch.bfloat16), torch.randn(n, k, dtype=torch.bfloat16)
    return Work(partial(functional.linear, x, weight), f"{rows}x{n}x{k} NT, bfloat16", bytes_moved=weight.nbytes)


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


def attention_pass(head: int, causal: bool, backward: bool, setting: Setting) -> Work:
    length = setting.size(gpu=4096, cpu=128)
    shape = (setting.size(gpu=4, cpu=1), setting.size(gpu=2048, cpu=max(head, 256)) // head, length, head)
    q, k, v = (torch.randn(shape, dtype=torch.bfloat16, requires_grad=backward) for _ in range(3))
    run: Callable[[], Any] = partial(functional.scaled_dot_product_attention, q, k, v, is_causal=causal)
    if backward:
        run = partial(torch.autograd.grad, run(), [q, k, v], torch.randn_like(q), retain_graph=True)
    products = 5 if backward else 2
    return Work(run, dimensions(shape) + " causal" * causal, flops=(1 if causal else 2) * products * q.numel() * length)


ROWS = [
    *(
        Row(f"matmul_{name}{suffix}", partial(matmul, dtype, side=side), target=0.5, warpgroup_target=0.9)
        for suffix, side in (("", 4096), ("_8192", 8192))
        for name, dtype in (("half", torch.float16), ("bfloat16", torch.bfloat16))
    ),
    Row("matmul_float", partial(matmul, torch.float32), target=0.9),
    Row("matmul_float_high", matmul_float_high, warpgroup_target=0.8),
    Row("matmul_int8", matmul_int8, target=0.4, warpgroup_target=0.8),
    Row("matmul_double", matmul_double, warpgroup_target=0.8),
    *(Row(f"matmul_rows_{n}", partial(linear_of_few_rows, n), target=0.95, warpgroup_target=1) for n in (1, 8, 32, 64)),
    Row("convolution_float", convolution_float),
    Row("attention", attention, target=0.7, warpgroup_target=0.85, memory_target=1.15),
    *(
        Row(
            f"attention_{head}{'_causal' * causal}_{'backward' if backward else 'forward'}",
            partial(attention_pass, head, causal, backward),
            target=0.55,
            warpgroup_target=0.85,
        )
        for head, causal, backward in product((64, 128), (False, True), (False, True))
    ),
    Row("attention_512_forward", partial(attention_pass, 512, False, False), warpgroup_target=0.8),
]
