"""Fake-tensor kernels, where PyTorch has none or predicts other strides than Ingot's ops give."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from torch_ingot.compat.patching import set_item

aten = torch.ops.aten

_ATTENTION_BACKWARD = "_scaled_dot_product_fused_attention_overrideable_backward"
_library = torch.library.Library("aten", "IMPL", "Meta")


def _attention_gradients(
    _: torch.Tensor, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_rest: object, **_options: object
) -> tuple[torch.Tensor | None, ...]:
    return torch.empty_like(query), torch.empty_like(key), torch.empty_like(value), None


def _with_convolution_layout(
    result: torch.Tensor | None, image: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor | None:
    """Lays a result out as `result_options` in backend/ops/conv/convolution.cpp does."""
    if result is None or result.dim() == 1:
        return result
    if result.dim() == 3:
        planar = _with_convolution_layout(result.unsqueeze(2), image.contiguous().unsqueeze(2), weight.unsqueeze(2))
        return planar if planar is None else planar.squeeze(2)
    layout = torch._prims_common.suggest_memory_format(image)
    if layout == torch.contiguous_format:
        layout = torch._prims_common.suggest_memory_format(weight)
    return torch.empty_like(result, memory_format=torch.contiguous_format if image.dtype == torch.float64 else layout)


def _convolution(original: Callable[..., Any], mode: Any, op: Any, *args: Any, **kwargs: Any) -> Any:
    results = original(mode, op, *args, **kwargs)
    is_backward = op is aten.convolution_backward.default
    image, weight = args[1:3] if is_backward else args[:2]
    if image.device.type != "ingot":
        return results
    with mode:
        laid_out = [
            _with_convolution_layout(result, image, weight) for result in (results if is_backward else [results])
        ]
    return tuple(laid_out) if is_backward else laid_out[0]


def _contiguous(on_meta: Any, mode: Any, op: Any, source: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    if source.device.type != "ingot":
        return NotImplemented
    with on_meta(mode):
        result = op(source, *args, **kwargs)
    with mode:
        return source.new_empty(result.shape, dtype=result.dtype)


def add_attention_backward(module: ModuleType) -> None:
    if not module._C._dispatch_has_kernel_for_dispatch_key(f"aten::{_ATTENTION_BACKWARD}", "Meta"):
        _library.impl(_ATTENTION_BACKWARD, _attention_gradients)


def match_convolution_layout(module: ModuleType) -> None:
    table = module.op_implementations_dict
    for op in aten.convolution.default, aten.convolution_backward.default:
        set_item(table, op, functools.partial(_convolution, table[op]))


def match_contiguous_results(module: ModuleType) -> None:
    table = module.op_implementations_dict
    for op in aten._fft_c2c.default, aten._fft_c2r.default, aten._fft_r2c.default, aten.nonzero_static.default:
        if op not in table:
            set_item(table, op, functools.partial(_contiguous, module.in_kernel_invocation_manager))
