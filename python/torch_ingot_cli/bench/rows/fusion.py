"""Eager code of many small ops, which Ingot fuses and CUDA runs one by one."""

import torch
from torch.nn import functional

from torch_ingot_cli.bench.row import Row, Setting, Work, dimensions


def rms_norm_by_hand(setting: Setting) -> Work:
    x = torch.randn(setting.size(gpu=8192, cpu=64), 4096, dtype=torch.bfloat16)
    weight = torch.randn(4096, dtype=torch.bfloat16)

    def norm() -> torch.Tensor:
        wide = x.float()
        return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)

    return Work(norm, f"{dimensions(x.shape)}, bfloat16", bytes_moved=2 * x.nbytes)


def softmax_by_hand(setting: Setting) -> Work:
    x = torch.randn(setting.size(gpu=32768, cpu=256), 1000)

    def softmax() -> torch.Tensor:
        powers = (x - x.amax(-1, keepdim=True)).exp()
        return powers / powers.sum(-1, keepdim=True)

    return Work(softmax, f"{dimensions(x.shape)} floats", bytes_moved=2 * x.nbytes)


def stencil(setting: Setting) -> Work:
    u = torch.randn(2 * [setting.size(gpu=8192, cpu=512)])

    def laplacian() -> torch.Tensor:
        return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]

    return Work(laplacian, f"five points, {dimensions(u.shape)} floats", bytes_moved=2 * u.nbytes)


def activations(setting: Setting) -> Work:
    x = torch.randn(setting.size(gpu=8192, cpu=64), 8192)

    def chain() -> torch.Tensor:
        gate = functional.hardsigmoid(functional.silu(x) * 1.5 + 0.25)
        return functional.leaky_relu(functional.gelu(gate * x - 0.5)).clamp(-1, 4).square()

    return Work(chain, f"ten ops on {dimensions(x.shape)} floats", bytes_moved=2 * x.nbytes)


def rotary(setting: Setting) -> Work:
    x = torch.randn(setting.size(gpu=8, cpu=1), 32, setting.size(gpu=2048, cpu=64), 128, dtype=torch.bfloat16)
    cos, sin = torch.randn(2, *x.shape[2:], dtype=torch.bfloat16)

    def embed() -> object:
        first, second = x.chunk(2, -1)
        return x * cos + torch.cat((-second, first), -1) * sin

    return Work(embed, f"{dimensions(x.shape)}, bfloat16", bytes_moved=2 * x.nbytes)


def adamw_default(setting: Setting) -> Work:
    """The weights of a Llama of 1B, without its embedding."""
    width = setting.size(gpu=2048, cpu=32)
    layer = [(width, width)] * 2 + [(width // 4, width)] * 2 + [(4 * width, width)] * 3 + [(width,)] * 2
    weights = [torch.randn(shape) for shape in 16 * layer]
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    count = sum(weight.numel() for weight in weights)
    optimizer = torch.optim.AdamW(weights, foreach=True)
    description = f"{len(weights)} tensors, {count / 1e6:.0f}M floats"

    def step() -> None:
        optimizer.step()
        # Stands for the backward pass, without which several steps would fuse into one.
        weights[-1].flip(0)

    return Work(step, description, bytes_moved=7 * 4 * count, outputs=lambda _: weights[-4:])


ROWS = [
    Row("rms_norm_by_hand", rms_norm_by_hand, target=6),
    Row("softmax_by_hand", softmax_by_hand),
    Row("stencil", stencil, target=6),
    Row("activations", activations, target=6),
    Row("rotary", rotary),
    Row("adamw_default", adamw_default, target=2.5),
]
