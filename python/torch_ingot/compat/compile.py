"""Dynamo and Inductor."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.fx.traceback import get_current_meta

from torch_ingot import _random
from torch_ingot.compat.patching import set_item

aten = torch.ops.aten


def skip_set_rng_state(module: ModuleType) -> None:
    frames = module._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(_random.set_rng_state.__code__, skip)


def look_for_backends_again(module: ModuleType) -> None:
    module.init_backend_registration.cache_clear()


def _decompose(op: Any, inductors: Callable[..., Any], table: Any, axis: int, index: Any, *args: Any, **kw: Any) -> Any:
    # Ops that do take negative indices decompose into these too.
    if index.device.type == "ingot" and get_current_meta().get("original_aten") is op:
        index = torch.ops.ingot.refuse_negative(index, table.size(axis) if table.dim() else 1)
    return inductors(table, axis, index, *args, **kw)


def refuse_negative_indices(module: ModuleType) -> None:
    """These become plain indexing before a graph pass sees them, and so would share its entry in the cache."""
    for table in module.fast_random_decomps(), module.decompositions:
        for op in aten.index_select.default, aten.index_add.default, aten.index_copy.default:
            if op in table:
                set_item(table, op, functools.partial(_decompose, op, table[op]))
