"""Dynamo and Inductor."""

import functools
import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.fx.traceback import get_current_meta

from torch_ingot import _device, _random, _streams
from torch_ingot._replay import Replayer
from torch_ingot.compat.patching import add, around, set_item

aten = torch.ops.aten


def skip_state_setters(module: ModuleType) -> None:
    frames = module._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    for function in _random.set_rng_state, _streams.set_stream:
        add(function, "_torchdynamo_disable", True)  # or Dynamo would inline it
        frames.set_code_exec_strategy(function.__code__, skip)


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


def _unless_ours(inductors: Callable[..., Any], x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    return NotImplemented if x.device.type == "ingot" and x.is_floating_point() else inductors(x, *args, **kwargs)


def _unless_our_power_sum(
    inductors: Callable[..., Any], x: torch.Tensor, ord: Any = 2, *args: Any, **kwargs: Any
) -> Any:
    can_overflow = isinstance(ord, int | float) and 1 < abs(ord) < math.inf
    return _unless_ours(inductors, x, ord, *args, **kwargs) if can_overflow else inductors(x, ord, *args, **kwargs)


def keep_roots_whole(module: ModuleType) -> None:
    """_inductor/moments.py lowers them instead."""
    wrappers: dict[Any, Callable[..., Any]] = {
        aten.std.correction: _unless_ours,
        aten.std_mean.correction: _unless_ours,
        aten.linalg_vector_norm.default: _unless_our_power_sum,
    }
    for table in module.fast_random_decomps(), module.decompositions:
        for op, wrapper in wrappers.items():
            set_item(table, op, functools.partial(wrapper, table[op]))


def ignore_unread_inputs(module: ModuleType) -> None:
    @around(module, "get_freeable_input_buf")
    def freeable_inputs(original: Any, *args: Any, **kwargs: Any) -> Any:
        found = original(*args, **kwargs)
        if "ingot" not in module.V.graph.device_types:
            return found
        return {name: buffer for name, buffer in found.items() if buffer.mpi_buffer.succ_nodes}


def replay_graphs(module: ModuleType) -> None:
    @around(module.CompiledFxGraph, "post_compile")
    def post_compile(original: Any, self: Any, example_inputs: Any, *args: Any, **kwargs: Any) -> None:
        original(self, example_inputs, *args, **kwargs)
        if (
            module.config.triton.cudagraphs
            and list(self.device_types) == ["ingot"]
            and list(self.device_idxs) == [_device.current_device()]
            and all(isinstance(x, torch.Tensor | torch.SymInt | int) for x in example_inputs)
        ):
            fixed = {*self.fx_kwargs["static_input_idxs"], *self.mutated_input_idxs}
            self.current_callable = Replayer(self.current_callable, fixed)
