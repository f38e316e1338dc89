"""Refuses optimizer steps that a graph would replay wrongly.

A replay repeats only the device's work. So a captured step must leave its host state as it found it, and the
hyperparameters that it captured by value must stay the same.
"""

import contextlib
import threading
import weakref
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import torch
from torch._compile import _disable_dynamo
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from torch_ingot import _C

_capturing_threads: set[int] = set()


def _host_value(value: object) -> object:
    """What a capture fixes of a value: a device tensor's address, or a copy of anything on the host."""
    if isinstance(value, torch.Tensor):
        return (value.device, value.data_ptr() if value.device.type == "ingot" else value.tolist())
    if isinstance(value, list | tuple):
        return [_host_value(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _host_value(item) for key, item in value.items()}
    return value if isinstance(value, int | float | str | None) else id(value)


def _hyperparameters(optimizer: Optimizer) -> list[dict[str, object]]:
    return [
        {key: _host_value(group[key]) for key in optimizer.defaults if key in group} for group in optimizer.param_groups
    ]


def _tables(optimizer: Optimizer) -> Iterator[MutableMapping[Any, Any]]:
    yield from optimizer.param_groups
    yield from (state for state in optimizer.state.values() if isinstance(state, MutableMapping))
    yield optimizer.state


class _Snapshot:
    """An optimizer's state before a captured step, to compare with and to restore."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self._values = self._host_state()
        self._tables = [(table, dict(table)) for table in _tables(optimizer)]
        values = [value for _, table in self._tables for value in table.values()]
        self._host_tensors = [(x, x.detach().clone()) for x in values if isinstance(x, torch.Tensor) and x.is_cpu]
        self._counters = self._attributes()

    def _attributes(self) -> dict[str, object]:
        return {name: value for name, value in vars(self._optimizer).items() if type(value) in (int, float)}

    def _host_state(self) -> dict[tuple[int, str], object]:
        tables = _tables(self._optimizer)
        found = {(id(t), key): _host_value(value) for t in tables for key, value in t.items() if isinstance(key, str)}
        return found | {(0, name): value for name, value in self._attributes().items()}

    def complaint(self) -> str | None:
        now = self._host_state()
        if made := sorted({key[1] for key in now.keys() - self._values.keys() if now[key] is not None}):
            return f"creates its state {made}, which every replay would reset; run one step before the capture"
        if changed := sorted({key[1] for key, value in self._values.items() if now.get(key) != value}):
            return f"changes {changed} on the host, which a replay would not; it must update device tensors in place"
        return None

    def restore(self) -> None:
        for table, contents in self._tables:
            table.clear()
            table.update(contents)
        for tensor, values in self._host_tensors:
            tensor.detach().copy_(values)
        for name in self._attributes():
            delattr(self._optimizer, name)
        vars(self._optimizer).update(self._counters)


class _CapturedOptimizer:
    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = weakref.ref(optimizer)
        self._state = optimizer.state
        self._hyperparameters = _hyperparameters(optimizer)

    def check_unchanged(self) -> None:
        optimizer = self._optimizer()
        if optimizer is None:
            return
        name = type(optimizer).__name__
        if optimizer.state is not self._state:
            raise RuntimeError(f"replay: {name}'s state has been replaced since the capture; capture its step again")
        for captured, now in zip(self._hyperparameters, _hyperparameters(optimizer), strict=False):
            if changed := [key for key in captured if captured[key] != now.get(key)]:
                raise RuntimeError(
                    f"replay: {name}'s {changed[0]} has changed, and the graph holds its old value; capture the step "
                    "again, or give the optimizer a tensor on the device and change that in place, as schedulers do"
                )


class OptimizerChecks:
    """Watches the optimizers of one capture. Make it when the capture has begun."""

    def __init__(self, graph: object) -> None:
        self._thread = threading.get_ident()
        self._snapshots: dict[int, _Snapshot] = {}
        self._captured: list[_CapturedOptimizer] = []
        self._refusal: str | None = None
        hooks = contextlib.ExitStack()
        hooks.enter_context(register_optimizer_step_pre_hook(self._before_step))
        hooks.enter_context(register_optimizer_step_post_hook(self._after_step))
        _capturing_threads.add(self._thread)
        hooks.callback(_capturing_threads.discard, self._thread)
        hooks.callback(self._undo_unfinished_steps)
        self.end_capture = weakref.finalize(graph, hooks.close)

    @_disable_dynamo
    def _before_step(self, optimizer: Optimizer, *_: object) -> None:
        # A step may run on any thread, such as autograd's, but not on one that makes another graph.
        if not _C.is_capturing() or threading.get_ident() in _capturing_threads - {self._thread}:
            return
        # PyTorch makes this check for CUDA and XPU alone.
        if any(not group.get("capturable", True) and not group.get("fused") for group in optimizer.param_groups):
            raise RuntimeError(
                f"{type(optimizer).__name__}.step() counts its steps on the host, which a graph cannot capture; "
                "make the optimizer with capturable=True"
            )
        self._snapshots.setdefault(id(optimizer), _Snapshot(optimizer))

    @_disable_dynamo
    def _after_step(self, optimizer: Optimizer, *_: object) -> None:
        snapshot = self._snapshots.pop(id(optimizer), None)
        if snapshot is None:
            return
        if complaint := snapshot.complaint():
            snapshot.restore()
            self._refusal = f"a graph cannot capture this {type(optimizer).__name__}.step(): it {complaint}"
            raise RuntimeError(self._refusal)
        self._captured.append(_CapturedOptimizer(optimizer))

    def _undo_unfinished_steps(self) -> None:
        """A step that raised may have counted itself, or made state that no kernel has initialized."""
        while self._snapshots:
            self._snapshots.popitem()[1].restore()
            self._refusal = "it raised an error"

    def before_replay(self) -> None:
        if self._refusal is not None:
            raise RuntimeError(f"replay: the graph holds a step that was refused ({self._refusal})")
        for optimizer in self._captured:
            optimizer.check_unchanged()
