"""Single ops on large tensors, which at best move memory as fast as a copy."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torch.nn import functional

from torch_ingot_cli.bench.row import Row, Setting, Work, dimensions
from torch_ingot_cli.bench.rows.tuned import gpt2, resnet50

Op = Callable[[torch.Tensor], torch.Tensor]


def matrix(setting: Setting) -> torch.Tensor:
    rows = setting.size(gpu=10_000, cpu=1000)
    return torch.empty(rows, 2 * rows).uniform_(-1, 1)


def applied(op: Op, x: torch.Tensor, kind: str = "floats", inputs: int = 1) -> Work:
    return Work(lambda: op(x), f"{dimensions(x.shape)} {kind}", bytes_moved=inputs * x.nbytes + op(x).nbytes)


def on_matrix(op: Op, setting: Setting) -> Work:
    return applied(op, matrix(setting))


def on_images(op: Op, setting: Setting) -> Work:
    return applied(op, torch.randn(setting.size(gpu=32, cpu=1), 64, 112, 112))


def polar(setting: Setting) -> Work:
    return applied(partial(torch.polar, matrix(setting)), matrix(setting), inputs=2)


def nonzero(setting: Setting) -> Work:
    return applied(torch.nonzero, matrix(setting) > 0, "bools, half true")


def flat_cumprod(x: torch.Tensor) -> torch.Tensor:
    return x.view(-1).cumprod(0)


def transposed(x: torch.Tensor) -> torch.Tensor:
    return x.T.contiguous()


def large_matrix(setting: Setting) -> torch.Tensor:
    side = setting.size(gpu=16384, cpu=2048)
    return torch.randn(side, side)


def add_large(setting: Setting) -> Work:
    return applied(partial(torch.add, large_matrix(setting)), large_matrix(setting), inputs=2)


def sum_over(dim: int | None, setting: Setting) -> Work:
    return applied(lambda x: x.sum(dim), large_matrix(setting))


def fft(setting: Setting) -> Work:
    x = torch.randn(setting.size(gpu=32768, cpu=64), 1024, dtype=torch.complex64)
    return applied(torch.fft.fft, x, "complex floats")


def stft(setting: Setting) -> Work:
    x, window = torch.randn(setting.size(gpu=64, cpu=1), 160_000), torch.hann_window(1024)
    return applied(partial(torch.stft, n_fft=1024, hop_length=256, window=window, return_complex=True), x)


def float8_cast(setting: Setting) -> Work:
    return applied(torch.Tensor.bfloat16, matrix(setting).to(torch.float8_e4m3fn), "float8 to bfloat16")


def fused_adamw(make_model: Callable[[Setting], nn.Module], setting: Setting) -> Work:
    parameters = list(make_model(setting).parameters())
    for parameter in parameters:
        parameter.grad = torch.randn_like(parameter)
    optimizer = torch.optim.AdamW(parameters, fused=True)
    count = sum(parameter.numel() for parameter in parameters)
    description = f"{len(parameters)} tensors, {count / 1e6:.1f}M floats"
    # It reads the parameter, the gradient and two moments, and writes all but the gradient.
    return Work(optimizer.step, description, bytes_moved=7 * 4 * count, outputs=lambda _: parameters[-4:])


def row(name: str, prepare: Callable[[Setting], Work], target: float) -> Row:
    return Row(name, prepare, target, bounded_by_memory=True)


COPY = Row("copy", partial(on_matrix, torch.clone))
ROWS = [
    COPY,
    Row("add_large", add_large, target=0.95),
    Row("fft", fft),
    Row("stft", stft, target=0.9),
    row("float8_cast", float8_cast, 1),
    Row("sum_large", partial(sum_over, None), target=0.9),
    Row("sum_rows", partial(sum_over, 1)),
    Row("sum_columns", partial(sum_over, 0)),
    row("transposing_copy", partial(on_matrix, transposed), 2.5),
    row("erfinv", partial(on_matrix, torch.erfinv), 0.95),
    Row("erfinv_against_cpu", partial(on_matrix, torch.erfinv), against_cpu=True),
    row("polar", polar, 0.95),
    row("lgamma", partial(on_matrix, torch.lgamma), 1.2),
    row("digamma", partial(on_matrix, torch.digamma), 2),
    row("polygamma_2", partial(on_matrix, partial(torch.polygamma, 2)), 5),
    row("cumprod_flat", partial(on_matrix, flat_cumprod), 0.9),
    row("cumprod_rows", partial(on_matrix, partial(torch.cumprod, dim=1)), 1.5),
    row("cumprod_columns", partial(on_matrix, partial(torch.cumprod, dim=0)), 4),
    row("nonzero", nonzero, 1),
    row("im2col_3x3", partial(on_images, partial(functional.unfold, kernel_size=3, padding=1)), 2),
    row("im2col_3x3_unpadded", partial(on_images, partial(functional.unfold, kernel_size=3)), 2),
    row("pixel_shuffle", partial(on_images, partial(functional.pixel_shuffle, upscale_factor=2)), 1.3),
    row("adamw_gpt2", partial(fused_adamw, gpt2), 1.2),
    row("adamw_resnet50", partial(fused_adamw, lambda setting: resnet50(setting).model), 1.1),
]
