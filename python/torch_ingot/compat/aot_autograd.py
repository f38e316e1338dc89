"""AOTAutograd and higher-order ops, which know the generators, autocast and streams of PyTorch's own devices only."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from torch_ingot import _random
from torch_ingot.compat.patching import around, replace, set_item

DispatchKey: Any = torch._C.DispatchKey


def _is_ours(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == "ingot"


def keep_random_ops_apart(module: ModuleType) -> None:
    @around(module, "get_aten_target")
    def get_aten_target(original: Any, node: Any) -> Any:
        is_seeded = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        return (
            torch.ops.aten.rand
            if is_seeded and any(map(_is_ours, tree_leaves(node.meta.get("val"))))
            else original(node)
        )


def _our_device(args: tuple[Any, ...], kwargs: dict[str, Any]) -> torch.device | None:
    """The device that a random op draws on, if it is ours."""
    device = kwargs.get("device") or next((arg.device for arg in args if isinstance(arg, torch.Tensor)), "cpu")
    return torch.device(device) if torch.device(device).type == "ingot" else None


def _run_and_save(pytorchs: Callable[..., Any], op: Any, *args: Any, **kwargs: Any) -> Any:
    if (device := _our_device(args, kwargs)) is None:
        return pytorchs(op, *args, **kwargs)
    # The graph was traced with the CPU's state, which is longer, and checks the length.
    state, padded = _random.get_rng_state(device), torch.get_rng_state()
    padded[: len(state)] = state
    return padded, op(*args, **kwargs)


def _run_with_state(pytorchs: Callable[..., Any], padded: torch.Tensor, op: Any, *args: Any, **kwargs: Any) -> Any:
    if (device := _our_device(args, kwargs)) is None:
        return pytorchs(padded, op, *args, **kwargs)
    current = _random.get_rng_state(device)
    _random.set_rng_state(padded[: len(current)].clone(), device)
    try:
        return op(*args, **kwargs)
    finally:
        _random.set_rng_state(current, device)


def replay_random_ops(module: ModuleType) -> None:
    @around(module, "get_device")
    def trace_as_on_the_cpu(original: Any, args: Any, kwargs: Any) -> Any:
        return original(args, kwargs) if _our_device(args, kwargs) is None else "cpu"

    for op, kernel in (module.run_and_save_rng_state, _run_and_save), (module.run_with_rng_state, _run_with_state):
        pytorchs = op.py_kernels[DispatchKey.BackendSelect]
        set_item(op.py_kernels, DispatchKey.BackendSelect, functools.partial(kernel, pytorchs))
        op._dispatch_cache.clear()


def pass_through_autocast(module: ModuleType) -> None:
    key = DispatchKey.AutocastPrivateUse1
    defaults = "_HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS"
    replace(module, defaults, [*getattr(module, defaults), key])
    for op in module._higher_order_ops.values():
        if key not in op.py_kernels:
            replace(op, "non_fallthrough_keys", op.non_fallthrough_keys.remove(key))


def estimate_times_without_cuda(module: ModuleType) -> None:
    """The times only choose where a backward pass waits for a side stream, so equal ones are safe."""

    @around(module, "get_roofline_estimate")
    def estimate(original: Any, node: Any) -> Any:
        return 1.0 if any(_is_ours(other.meta.get("val")) for other in node.graph.nodes) else original(node)
