"""PyTorch's tools that know attention only on its own devices."""

from types import ModuleType
from typing import Any

import torch

from torch_ingot.compat.patching import around, set_item

aten = torch.ops.aten


def count_flops(module: ModuleType) -> None:
    formulas = module.flop_registry
    for suffix in "", "_backward":
        ours = getattr(aten, f"_scaled_dot_product_fused_attention_overrideable{suffix}")
        set_item(formulas, ours, formulas[getattr(aten, f"_scaled_dot_product_flash_attention{suffix}")])


def admit_to_flex_attention(module: ModuleType) -> None:
    @around(module, "_validate_device")
    def validate_device(original: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> None:
        if query.device.type != "ingot":
            original(query, key, value)
