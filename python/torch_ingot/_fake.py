"""Shapes and strides for fake tensors, which tracing needs, where PyTorch lacks them or expects others than ours."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._prims_common import suggest_memory_format
from torch._subclasses.fake_impls import op_implementations_dict
from torch._subclasses.fake_tensor import in_kernel_invocation_manager

aten = torch.ops.aten

_ATTENTION_BACKWARD = "_scaled_dot_product_fused_attention_overrideable_backward"
_library = torch.library.Library("aten", "IMPL", "Meta")


def _attention_gradients(
    _: torch.Tensor, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_rest: object, **_options: object
) -> tuple[torch.Tensor | None, ...]:
    return torch.empty_like(query), torch.empty_like(key), torch.empty_like(value), None


def _as_convolved(result: torch.Tensor | None, image: torch.Tensor, weight: torch.Tensor) -> torch.Tensor | None:
    """Lays a result out as `result_options` in backend/ops/conv/convolution.cpp does."""
    if result is None or result.dim() == 1:
        return result
    if result.dim() == 3:
        planar = _as_convolved(result.unsqueeze(2), image.contiguous().unsqueeze(2), weight.unsqueeze(2))
        return planar if planar is None else planar.squeeze(2)
    layout = suggest_memory_format(image)
    if layout == torch.contiguous_format:
        layout = suggest_memory_format(weight)
    return torch.empty_like(result, memory_format=torch.contiguous_format if image.dtype == torch.float64 else layout)


def _convolution(pytorchs: Callable[..., Any], mode: Any, op: Any, *args: Any, **kwargs: Any) -> Any:
    """PyTorch expects contiguous results from an added device."""
    results = pytorchs(mode, op, *args, **kwargs)
    is_backward = op is aten.convolution_backward.default
    image, weight = args[1:3] if is_backward else args[:2]
    if image.device.type != "ingot":
        return results
    with mode:
        laid_out = [_as_convolved(result, image, weight) for result in (results if is_backward else [results])]
    return tuple(laid_out) if is_backward else laid_out[0]


def _contiguous(mode: Any, op: Any, source: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    if source.device.type != "ingot":
        return NotImplemented
    with in_kernel_invocation_manager(mode):
        result = op(source, *args, **kwargs)
    with mode:
        return source.new_empty(result.shape, dtype=result.dtype)


def register() -> None:
    if not torch._C._dispatch_has_kernel_for_dispatch_key(f"aten::{_ATTENTION_BACKWARD}", "Meta"):
        _library.impl(_ATTENTION_BACKWARD, _attention_gradients)
    for op in aten.convolution.default, aten.convolution_backward.default:
        op_implementations_dict[op] = functools.partial(_convolution, op_implementations_dict[op])
    for op in aten._fft_c2c.default, aten._fft_c2r.default, aten._fft_r2c.default, aten.nonzero_static.default:
        op_implementations_dict.setdefault(op, _contiguous)
