"""The patches of `redirect_mps`. docs/guide/mac.md says what they cover."""

import contextlib
import functools
import hashlib
import inspect
import logging
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch

from torch_ingot import _C, _random, _streams
from torch_ingot._device import Device
from torch_ingot.compat.patching import add, around, replace

# These take a device or its name, but no ATen schema says so.
_FUNCTIONS = ("as_tensor", "asarray", "tensor", "_is_autocast_available")
_AUTOCAST_FUNCTIONS = ("get_autocast_dtype", "is_autocast_enabled", "set_autocast_dtype", "set_autocast_enabled")
_METHODS = ("new", "new_tensor")
_CLASSES = (torch.device, torch.Event, torch.Generator, torch.Stream, torch._C.StorageBase)
# The state of an MPS generator has grown between releases.
_MPS_STATE_BYTES = (36, 44)


def _builtins_that_take_a_device(bindings: ModuleType) -> Iterator[object]:
    ops = {
        schema.name.removeprefix("aten::")
        for schema in bindings._jit_get_all_schemas()
        if schema.name.startswith("aten::") and any(argument.name == "device" for argument in schema.arguments)
    }
    names = {*ops, *_FUNCTIONS, *_AUTOCAST_FUNCTIONS}
    for owner in (bindings._VariableFunctions, bindings._fft, bindings):
        yield from filter(inspect.isbuiltin, (getattr(owner, name, None) for name in names))
    yield from filter(inspect.ismethoddescriptor, map(vars(bindings.TensorBase).get, {*ops, *_METHODS}))
    yield bindings._nn._parse_to
    yield from _CLASSES


def rename_device_arguments(module: ModuleType) -> None:
    # Some are reached under two names.
    for callee in {id(callee): callee for callee in _builtins_that_take_a_device(module._C)}.values():
        _C.rename_mps_arguments(callee)


def report_device_as_mps(_: ModuleType) -> None:
    _C.report_device_as_mps()


def rename_in_amp(module: ModuleType) -> None:
    def renamed(value: object) -> object:
        return "ingot" if isinstance(value, str) and value == "mps" else value

    def call(original: Any, /, *arguments: object, **keywords: object) -> object:
        return original(*map(renamed, arguments), **{key: renamed(value) for key, value in keywords.items()})

    around(module.GradScaler, "__init__")(call)
    around(module.autocast_mode, "_cast")(call)


def redirect_custom_ops(module: ModuleType) -> None:
    def key_for(namespace: str, key: str) -> str:
        # Ingot's kernels for ATen's ops stay.
        return "PrivateUse1" if key == "MPS" and namespace != "aten" else key

    @around(module.Library, "__init__")
    def init(original: Any, self: Any, ns: str, kind: str, dispatch_key: str = "") -> None:
        original(self, ns, kind, key_for(ns, dispatch_key))

    @around(module.Library, "impl")
    def impl(original: Any, self: Any, op_name: object, fn: object, dispatch_key: str = "", **options: object) -> None:
        original(self, op_name, fn, key_for(self.ns, dispatch_key), **options)


@functools.cache
def _is_available() -> bool:
    if reason := _C.unavailable_reason():
        # Otherwise the script would silently choose the CPU.
        logging.getLogger("torch_ingot").warning('"mps" is not available: %s', reason)
    return not reason


def _is_new_enough(*_: object, **__: object) -> bool:
    return True


def _set_rng_state(new_state: torch.Tensor, device: Device = "mps") -> None:
    """Takes a state that was saved on a Mac too. Its sequence cannot be continued, so it serves as a seed."""
    if new_state.dtype == torch.uint8 and new_state.numel() in _MPS_STATE_BYTES:
        digest = hashlib.blake2b(bytes(new_state.flatten().tolist()), digest_size=8).digest()
        new_state = torch.Generator("ingot").manual_seed(int.from_bytes(digest, "little")).get_state()
    _random.set_rng_state(new_state, device)


def replace_modules(module: ModuleType) -> None:
    mps, backend, ingot = module.mps, module.backends.mps, module.ingot
    for theirs, ours in (mps, ingot), (backend, ingot), (mps.profiler, ingot.profiler):
        for name in {*theirs.__all__} & {*ours.__all__} - {"profiler"}:
            add(theirs, name, getattr(ours, name))
    replace(backend, "is_available", _is_available)
    add(backend, "is_macos13_or_newer", _is_new_enough)
    add(backend, "is_macos_or_newer", _is_new_enough)
    replace(mps, "is_available", _is_available)
    replace(mps, "set_rng_state", _set_rng_state)
    add(mps, "_get_default_mps_generator", lambda: _C.default_generator(-1))
    replace(mps.event, "Event", _streams.Event)
    add(module, "has_mps", True)


def hide_cuda(module: ModuleType) -> None:
    replace(module, "_is_compiled", lambda: False)


def spawn_by_default(module: ModuleType) -> None:
    with contextlib.suppress(OSError, TypeError):  # the script has no source file
        # Spawning would run a script without a `__main__` guard again.
        if "__main__" in inspect.getsource(sys.modules["__main__"]):
            # Not `set_start_method`, after which the script's own call of it would fail.
            replace(module.context._default_context, "_default_context", module.get_context("spawn"))


def trace_device_type(module: ModuleType) -> None:
    constant = module.ConstantVariable.create

    @around(module.InstructionTranslatorBase, "_load_attr")
    def load_attribute(original: Any, self: Any, attr: str) -> None:
        owner = self.stack[-1]
        original(self, attr)
        if attr == "type" and owner.is_python_constant() and isinstance(owner.as_python_constant(), torch.device):
            # The answer depends on the calling module, so ask in the name of the one being traced.
            as_traced = {"__name__": self.f_globals.get("__name__"), "device": owner.as_python_constant()}
            self.stack[-1] = constant(eval("device.type", as_traced))


def skip_processor_check(module: ModuleType) -> None:
    replace(module.MPSAccelerator, "is_available", staticmethod(_is_available))
