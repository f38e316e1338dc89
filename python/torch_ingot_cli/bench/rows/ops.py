"""Common ops on each of the engines, at sizes that models use."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch

from torch_ingot_cli.bench.row import Row, Setting, Work, dimensions

# No common op may be slower than this, over torch.cuda.
FLOOR = 0.6

Shape = tuple[int, ...]
LONG = (2**24,)
SQUARE = (4096, 4096)
LOGITS = (64, 50257)
CUBE = (256, 256, 1024)
TALL = (2**22, 3)


def floats(shape: Shape, setting: Setting) -> torch.Tensor:
    return torch.randn(setting.size(gpu=shape[0], cpu=shape[0] // 64), *shape[1:])


def described(run: Callable[[], object], x: torch.Tensor) -> Work:
    return Work(run, f"{dimensions(x.shape)} floats")


def applied(op: Callable[[torch.Tensor], object], shape: Shape, setting: Setting) -> Work:
    x = floats(shape, setting)
    return described(lambda: op(x), x)


def indexed(op: Callable[[torch.Tensor, torch.Tensor], object], dim: int, setting: Setting) -> Work:
    """`op` takes a matrix, and one of random indices along `dim`."""
    x = floats(SQUARE, setting)
    index = torch.randint_like(x, x.size(dim), dtype=torch.int64)
    return described(lambda: op(x, index), x)


def scatter(setting: Setting) -> Work:
    work = indexed(lambda x, index: x.scatter(1, index, x), 1, setting)
    return replace(work, outputs=None)  # any of the writes to one element may win


def csr_product(setting: Setting) -> Work:
    nodes, neighbours = setting.size(gpu=200_000, cpu=500), 20
    # Ascending and distinct in each row.
    columns = torch.randint(nodes // neighbours, (nodes, neighbours)) + torch.arange(neighbours) * (nodes // neighbours)
    starts, values = torch.arange(nodes + 1) * neighbours, torch.randn(columns.numel())
    edges = torch.sparse_csr_tensor(starts, columns.flatten(), values, (nodes, nodes), check_invariants=False)
    x = torch.randn(nodes, 128)
    return Work(lambda: edges @ x, f"{neighbours} entries a row, times {dimensions(x.shape)} floats")


def positive_definite(batch: int, side: int) -> torch.Tensor:
    x = torch.randn(batch, side, side)
    return x @ x.mT + side * torch.eye(side)


def factored(op: Callable[[torch.Tensor], object], batch: int, side: int, setting: Setting) -> Work:
    batch, side = setting.size(gpu=batch, cpu=min(batch, 64)), setting.size(gpu=side, cpu=min(side, 128))
    x = positive_definite(batch, side)
    return described(lambda: op(x), x)


COMMON: dict[str, Callable[[Setting], Work]] = {
    "sort_long": partial(applied, torch.sort, LONG),
    "sort_rows": partial(applied, torch.sort, SQUARE),
    "topk_logits": partial(applied, partial(torch.topk, k=50), LOGITS),
    "topk_long": partial(applied, partial(torch.topk, k=1000), LONG),
    "index_rows": partial(indexed, lambda x, index: x[index[0]], 0),
    "index_select_columns": partial(indexed, lambda x, index: x.index_select(1, index[0]), 1),
    "index_put_rows": partial(indexed, lambda x, index: x.index_put((index[:, 0],), x, accumulate=True), 0),
    "gather": partial(indexed, lambda x, index: x.gather(1, index), 1),
    "scatter": scatter,
    "scatter_add": partial(indexed, lambda x, index: x.scatter_add(1, index, x), 1),
    "cat_rows": partial(applied, lambda x: torch.cat([x, x], 0), SQUARE),
    "cat_columns": partial(applied, lambda x: torch.cat([x, x], 1), SQUARE),
    **{f"max_axis_{dim}": partial(applied, partial(torch.max, dim=dim), CUBE) for dim in range(3)},
    "var_outer_axes": partial(applied, partial(torch.var, dim=(0, 2)), CUBE),
    "sum_short_rows": partial(applied, partial(torch.sum, dim=1), TALL),
    "sum_few_columns": partial(applied, partial(torch.sum, dim=0), TALL),
    "softmax_logits": partial(applied, partial(torch.softmax, dim=1), LOGITS),
}
OTHERS: dict[str, Callable[[Setting], Work]] = {
    "median_long": partial(applied, torch.median, LONG),
    "unique_long": partial(applied, torch.unique, LONG),
    "histc_long": partial(applied, partial(torch.histc, min=-4, max=4), LONG),
    "cholesky_large": partial(factored, torch.linalg.cholesky_ex, 1, 4096),
    "lu_large": partial(factored, torch.linalg.lu_factor_ex, 1, 4096),
    "qr_large": partial(factored, torch.linalg.qr, 1, 2048),
    "inverse_many": partial(factored, torch.linalg.inv_ex, 65536, 8),
}
ROWS = [
    *(Row(name, prepare, FLOOR) for name, prepare in COMMON.items()),
    *(Row(name, prepare) for name, prepare in OTHERS.items()),
    Row("csr_product", csr_product, 0.8),
]
