"""The ops that only MPS has. No model calls them by name, but graphs that were traced on a Mac hold them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_ingot import _random

aten = torch.ops.aten
Sizes = Sequence[int]
Gradients = tuple[Tensor | None, ...]

_library = torch.library.Library("aten", "IMPL", "PrivateUse1")


def _copy_from(source: Tensor, target: Tensor, non_blocking: bool = False) -> Tensor:
    return target.copy_(source, non_blocking)


def _mps_convolution(
    x: Tensor, weight: Tensor, bias: Tensor | None, padding: Sizes, stride: Sizes, dilation: Sizes, groups: int
) -> Tensor:
    return torch.convolution(x, weight, bias, stride, padding, dilation, False, [0], groups)


def mps_convolution_backward(
    x: Tensor,
    grad: Tensor,
    weight: Tensor,
    padding: Sizes,
    stride: Sizes,
    dilation: Sizes,
    groups: int,
    output_mask: Sequence[bool],
) -> Gradients:
    return tuple(
        aten.convolution_backward(
            grad, x, weight, [len(weight)], stride, padding, dilation, False, [0], groups, output_mask
        )
    )


def _mps_convolution_transpose(
    x: Tensor, weight: Tensor, padding: Sizes, output_padding: Sizes, stride: Sizes, dilation: Sizes, groups: int
) -> Tensor:
    return torch.convolution(x, weight, None, stride, padding, dilation, True, output_padding, groups)


def mps_convolution_transpose_backward(
    x: Tensor,
    grad: Tensor,
    weight: Tensor,
    padding: Sizes,
    output_padding: Sizes,
    stride: Sizes,
    dilation: Sizes,
    groups: int,
    output_mask: Sequence[bool],
) -> Gradients:
    geometry = stride, padding, dilation, True, output_padding, groups
    return tuple(aten.convolution_backward(grad, x, weight, None, *geometry, [*output_mask, False])[:2])


def linear_backward(x: Tensor, grad: Tensor, weight: Tensor, output_mask: Sequence[bool]) -> Gradients:
    count = math.prod(x.shape[:-1])
    rows = grad.reshape(count, len(weight))
    return (
        grad @ weight.conj() if output_mask[0] else None,
        rows.t() @ x.reshape(count, x.shape[-1]).conj() if output_mask[1] else None,
        rows.sum(0) if output_mask[2] else None,
    )


def max_pool2d_backward(
    grad: Tensor,
    x: Tensor,
    size: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0, 0),
    dilation: Sizes = (1, 1),
    ceil_mode: bool = False,
) -> Any:
    window = size, stride, padding, dilation, ceil_mode
    return aten.max_pool2d_with_indices_backward(grad, x, *window, aten.max_pool2d_with_indices(x, *window)[1])


def _scaled_dot_product_attention_math_for_mps(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, *rest: Any, **options: Any
) -> Any:
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill_(~mask, -math.inf)
    return aten._scaled_dot_product_attention_math(query, key, value, mask, *rest, **options)


def _lstm_mps(x: Tensor, state: Sequence[Tensor], parameters: Sequence[Tensor], *options: Any) -> tuple[Tensor, ...]:
    """The last three results are for the backward pass alone. It recomputes, so it needs only dropout's RNG state."""
    random_state = _random.get_rng_state(x.device)
    return *aten.lstm.input(x, state, parameters, *options), random_state, x.new_empty(0), x.new_empty(0)


def lstm_mps_backward(
    grad_output: Tensor | None,
    grad_hidden: Tensor | None,
    grad_cell: Tensor | None,
    random_state: Tensor,
    _cells: Tensor,
    x: Tensor,
    _layers: Tensor,
    state: Sequence[Tensor],
    parameters: Sequence[Tensor],
    *options: Any,
) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    # The dispatcher excludes the autograd keys inside a kernel, and the recomputation needs them.
    keys = torch._C.DispatchKey
    with (
        torch._C._SetExcludeDispatchKeyGuard(keys.AutogradFunctionality, False),
        torch._C._SetExcludeDispatchKeyGuard(keys.ADInplaceOrView, False),
        torch.enable_grad(),
        torch.random.fork_rng([x.device], device_type="ingot"),
    ):
        _random.set_rng_state(random_state, x.device)
        leaves = [tensor.detach().requires_grad_() for tensor in (x, *state, *parameters)]
        results = aten.lstm.input(leaves[0], leaves[1:3], leaves[3:], *options)
        given = grad_output, grad_hidden, grad_cell
        grads = [torch.zeros_like(y) if grad is None else grad for y, grad in zip(results, given, strict=True)]
        gradients = torch.autograd.grad(results, leaves, grads)
    return gradients[0], list(gradients[1:3]), list(gradients[3:])


def register() -> None:
    kernels: list[Callable[..., Any]] = [
        _copy_from,
        _lstm_mps,
        _mps_convolution,
        _mps_convolution_transpose,
        _scaled_dot_product_attention_math_for_mps,
        linear_backward,
        lstm_mps_backward,
        max_pool2d_backward,
        mps_convolution_backward,
        mps_convolution_transpose_backward,
    ]
    for kernel in kernels:
        _library.impl(kernel.__name__, kernel)
