"""Sweeps of the other engines: pointwise ops, reductions, indexing, sorting, FFT and linear algebra."""

from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional

from torch_ingot_cli.bench.row import Work, both_passes, dimensions, dtype_name
from torch_ingot_cli.bench.rows.ops import positive_definite
from torch_ingot_cli.bench.rows.sweep import VOCABULARIES, WIDTHS, Draw, sweep

_MAX_ELEMENTS = 2**26


def _work(run: Callable[[], object], name: str, x: torch.Tensor) -> Work:
    layout = "" if x.is_contiguous() else f", strides {dimensions(x.stride())}"
    return Work(run, f"{name} of {dimensions(x.shape)} {dtype_name(x.dtype)}{layout}")


def _one_of(draw: Draw, x: torch.Tensor, **ops: Callable[[torch.Tensor], object]) -> Work:
    name = draw.choice(*ops)
    return _work(partial(ops[name], x), name, x)


def _rows(draw: Draw, width: int, fewest: int, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.randn(draw.size(fewest, min(65536, _MAX_ELEMENTS // width)), width, dtype=dtype or draw.dtype())


def _hidden_states(draw: Draw) -> torch.Tensor:
    return _rows(draw, draw.among(WIDTHS), 1024)


def _feature_maps(draw: Draw) -> torch.Tensor:
    channels, side = draw.choice((64, 112), (96, 56), (256, 56), (320, 64), (512, 28), (640, 32), (1024, 14), (2048, 7))
    x = torch.randn(draw.size(4, 64), draw.among([channels]), side, side, dtype=draw.dtype())
    return x.contiguous(memory_format=draw.choice(torch.contiguous_format, torch.channels_last))


def activation(draw: Draw) -> Work:
    x = _hidden_states(draw)
    x = x.chunk(2, -1)[1] if draw.chance() else x  # as in a gated MLP
    return _one_of(draw, x, gelu=functional.gelu, silu=functional.silu, tanh=torch.tanh, relu=torch.relu)


def broadcast(draw: Draw) -> Work:
    x = _feature_maps(draw) if draw.chance() else _hidden_states(draw)
    kept = draw.choice((1,), (0, 1)) if x.dim() == 4 else draw.choice((0,), (1,))
    shape = [size if axis in kept else 1 for axis, size in enumerate(x.shape)]
    y, name = torch.randn(shape, dtype=draw.choice(x.dtype, torch.float32)), draw.choice("add", "mul")
    return _work(partial(getattr(torch, name), x, y), f"{name} with {dimensions(shape)} {dtype_name(y.dtype)}", x)


def copy(draw: Draw) -> Work:
    heads, length, head = draw.among((12, 16, 32)), draw.size(196, 2048), draw.choice(64, 72, 128)
    x = torch.randn(draw.size(2, 16), length, heads, head, dtype=draw.dtype()).transpose(1, 2)
    return _one_of(
        draw,
        x,
        contiguous=torch.Tensor.contiguous,
        cast=lambda x: x.bfloat16() if x.dtype == torch.float32 else x.float(),
        swap_halves=lambda x: torch.cat(x.chunk(2, -1)[::-1], -1),
    )


def axes(draw: Draw) -> Work:
    x = _feature_maps(draw) if draw.chance() else _hidden_states(draw)
    dims = draw.choice((2, 3), (0, 2, 3), (1,)) if x.dim() == 4 else draw.choice((0,), (1,), (0, 1))
    name = draw.choice("sum", "mean", "amax", "var")
    return _work(partial(getattr(torch, name), x, dims), f"{name} over {dims}", x)


def softmax(draw: Draw) -> Work:
    x = _rows(draw, draw.among(VOCABULARIES), 16) if draw.chance() else _rows(draw, draw.size(49, 2048), 8192)
    name = draw.choice("softmax", "log_softmax")
    return _work(both_passes(partial(getattr(torch, name), x, -1), [x]), f"both passes of {name}", x)


def row_norm(draw: Draw) -> Work:
    x, name = _hidden_states(draw), draw.choice("layer_norm", "rms_norm")
    weight = torch.randn_like(x[0])
    run = both_passes(partial(getattr(functional, name), x, weight.shape, weight), [x, weight])
    return _work(run, f"both passes of {name}", x)


def image_norm(draw: Draw) -> Work:
    x = _feature_maps(draw)
    weight, bias = (torch.randn(x.size(1), dtype=x.dtype) for _ in range(2))
    norms = {
        "batch_norm": lambda: functional.batch_norm(x, None, None, weight, bias, training=True),
        "group_norm": lambda: functional.group_norm(x, 32 if x.size(1) % 32 == 0 else 2, weight, bias),
    }
    name = draw.choice(*norms)
    return _work(both_passes(norms[name], [x, weight, bias]), f"both passes of {name}", x)


def embedding(draw: Draw) -> Work:
    table = torch.randn(draw.among(VOCABULARIES), draw.among(WIDTHS[:5]), dtype=draw.dtype())
    text = torch.randint(len(table), (draw.size(1024, 32768),))
    return _work(both_passes(lambda: functional.embedding(text, table), [table]), f"both passes of {len(text)}", table)


def edges(draw: Draw) -> Work:
    """A graph net's messages, or tokens on their way to experts and back."""
    messages = _rows(draw, draw.among((64, 128, 256, 1024, 2048)), 4096)
    nodes = torch.randn(len(messages) // draw.choice(2, 4, 8), messages.size(1), dtype=messages.dtype)
    index = torch.randint(len(nodes), (len(messages),))
    return _one_of(
        draw,
        messages,
        index=lambda _: nodes[index],
        gather=lambda x: nodes.gather(0, index[:, None].expand_as(x)),
        index_add=lambda x: nodes.index_add(0, index, x),
        scatter_add=lambda x: nodes.scatter_add(0, index[:, None].expand_as(x), x),
    )


def sampling(draw: Draw) -> Work:
    logits = torch.randn(draw.size(1, 64), draw.among(VOCABULARIES), dtype=draw.dtype())
    return _one_of(draw, logits, sort=torch.sort, top_50=partial(torch.topk, k=50), max=partial(torch.max, dim=-1))


def routing(draw: Draw) -> Work:
    scores = _rows(draw, draw.choice(8, 16, 64, 128, 256), 2048)
    return _one_of(draw, scores, top_4=partial(torch.topk, k=4), sort=torch.sort, flat_sort=lambda x: x.view(-1).sort())


def scan(draw: Draw) -> Work:
    x, dim = _rows(draw, draw.size(128, 65536), 16, torch.float32), draw.choice(0, 1)
    return _work(partial(torch.cumsum, x, dim), f"cumsum over {dim}", x)


def signal(draw: Draw) -> Work:
    x = _rows(draw, draw.among((400, 512, 1024, 2048, 4096, 16000)), 256, torch.float32)
    return _one_of(draw, x, rfft=torch.fft.rfft, fft=torch.fft.fft)


def image(draw: Draw) -> Work:
    side = draw.among((64, 96, 128, 224, 256, 512))
    x = torch.randn(draw.size(16, min(1024, _MAX_ELEMENTS // 2 // side**2)), side, side)
    return _one_of(draw, x, rfft2=torch.fft.rfft2, fft2=torch.fft.fft2)


def _factorization(draw: Draw, batch: int, side: int) -> Work:
    x, right = positive_definite(batch, side), torch.randn(batch, side, draw.choice(1, 16))
    linalg = torch.linalg
    solve = partial(linalg.solve_ex, B=right)
    return _one_of(draw, x, cholesky=linalg.cholesky_ex, lu=linalg.lu_factor_ex, inverse=linalg.inv_ex, solve=solve)


def large(draw: Draw) -> Work:
    return _factorization(draw, 1, draw.size(256, 3072))


def many(draw: Draw) -> Work:
    return _factorization(draw, draw.size(256, 8192), draw.choice(3, 4, 6, 8, 16, 32, 64))


GROUPS = {
    **sweep("pointwise", activation, broadcast, copy),
    **sweep("reduce", axes, softmax, row_norm, image_norm, scan),
    **sweep("index", embedding, edges),
    **sweep("sort", sampling, routing),
    **sweep("fft", signal, image),
    **sweep("linalg", large, many),
}
