"""Sends "mps" to our device, for scripts that were written for a Mac. docs/mac.md says what that covers."""

import contextlib
import functools
import hashlib
import inspect
import logging
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch

from torch_ingot import _C, _libraries, ingot
from torch_ingot._device import Device
from torch_ingot._patch import around

VARIABLE = "INGOT_REDIRECT_MPS"

# What takes a device or its name, and has no op of the same name that says so.
_FUNCTIONS = ("as_tensor", "asarray", "tensor", "_is_autocast_available")
_AUTOCAST_FUNCTIONS = ("get_autocast_dtype", "is_autocast_enabled", "set_autocast_dtype", "set_autocast_enabled")
_METHODS = ("new", "new_tensor")
_CLASSES = (torch.device, torch.Event, torch.Generator, torch.Stream, torch._C.StorageBase)
# The state of an MPS generator has grown between releases.
_MPS_STATE_BYTES = (36, 44)
_ADAPTERS = {
    "lightning.fabric.accelerators.mps": "mac.adapt_lightning",
    "lightning_fabric.accelerators.mps": "mac.adapt_lightning",
    "torch._dynamo.symbolic_convert": "mac.adapt_dynamo",
}

_lock = threading.Lock()
_redirected = False


def _takers_of_devices() -> Iterator[object]:
    ops = {
        schema.name.removeprefix("aten::")
        for schema in torch._C._jit_get_all_schemas()
        if schema.name.startswith("aten::") and any(argument.name == "device" for argument in schema.arguments)
    }
    names = {*ops, *_FUNCTIONS, *_AUTOCAST_FUNCTIONS}
    for owner in (torch._C._VariableFunctions, torch._C._fft, torch._C):  # type: ignore[attr-defined]
        yield from filter(inspect.isbuiltin, (getattr(owner, name, None) for name in names))
    yield from filter(inspect.ismethoddescriptor, map(vars(torch._C.TensorBase).get, {*ops, *_METHODS}))
    yield torch._C._nn._parse_to
    yield from _CLASSES


def _rename_arguments(owner: object, name: str) -> None:
    """For a Python function that compares or keeps the name, and never makes a `torch.device` of it."""

    def renamed(value: object) -> object:
        return "ingot" if isinstance(value, str) and value == "mps" else value

    @around(owner, name)
    def call(original: Any, /, *arguments: object, **keywords: object) -> object:
        return original(*map(renamed, arguments), **{key: renamed(value) for key, value in keywords.items()})


def _redirect_custom_ops() -> None:
    def key_for(namespace: str, key: str) -> str:
        # Our own kernels for ATen's ops stay.
        return "PrivateUse1" if key == "MPS" and namespace != "aten" else key

    @around(torch.library.Library, "__init__")
    def init(original: Any, self: Any, ns: str, kind: str, dispatch_key: str = "") -> None:
        original(self, ns, kind, key_for(ns, dispatch_key))

    @around(torch.library.Library, "impl")
    def impl(original: Any, self: Any, op_name: object, fn: object, dispatch_key: str = "", **options: object) -> None:
        original(self, op_name, fn, key_for(self.ns, dispatch_key), **options)


@functools.cache
def _is_available() -> bool:
    if reason := _C.unavailable_reason():
        # Or else the script would choose the CPU without a word.
        logging.getLogger("torch_ingot").warning('"mps" is not available: %s', reason)
    return not reason


def _set_rng_state(new_state: torch.Tensor, device: Device = "mps") -> None:
    """Takes a state that was saved on a Mac too. Its numbers cannot be continued, so it serves as a seed."""
    if new_state.dtype == torch.uint8 and new_state.numel() in _MPS_STATE_BYTES:
        digest = hashlib.blake2b(bytes(new_state.flatten().tolist()), digest_size=8).digest()
        new_state = torch.Generator("ingot").manual_seed(int.from_bytes(digest, "little")).get_state()
    ingot.set_rng_state(new_state, device)


def _replace_modules() -> None:
    namesakes = [(torch.mps, ingot), (torch.backends.mps, ingot), (torch.mps.profiler, ingot.profiler)]
    for theirs, ours in namesakes:
        for name in {*theirs.__all__} & {*ours.__all__} - {"profiler"}:
            setattr(theirs, name, getattr(ours, name))
    always: Callable[..., bool] = lambda *_, **__: True  # noqa: E731
    vars(torch.backends.mps).update(is_available=_is_available, is_macos13_or_newer=always, is_macos_or_newer=always)
    vars(torch.mps).update(
        is_available=_is_available,
        set_rng_state=_set_rng_state,
        _get_default_mps_generator=lambda: _C.default_generator(-1),
    )
    vars(torch.mps.event).update(Event=ingot.Event)
    vars(torch).update(has_mps=True)


def _spawn_by_default() -> None:
    """As on a Mac, since a forked child cannot use the device. Spawning would run an unguarded script again."""
    with contextlib.suppress(OSError, TypeError):  # there is no source
        if "__main__" in inspect.getsource(sys.modules["__main__"]):
            # After `set_start_method`, the script's own call of it would fail.
            default: Any = multiprocessing.context._default_context
            default._default_context = multiprocessing.get_context("spawn")


def redirect_mps() -> None:
    """Makes "mps" name this device, in every thread and in the processes that start later. It cannot be undone.

    Call it before importing anything that takes names from `torch.mps`. It hides CUDA, which cannot train beside Ingot.
    """
    global _redirected  # noqa: PLW0603
    with _lock:
        if _redirected:
            return
        _redirected = True
        # Some are reached under two names.
        for callee in {id(callee): callee for callee in _takers_of_devices()}.values():
            _C.rename_mps_arguments(callee)
        _C.answer_as_mps()
        _rename_arguments(torch.amp.GradScaler, "__init__")
        _rename_arguments(torch.amp.autocast_mode, "_cast")
        _redirect_custom_ops()
        _replace_modules()
        _libraries.add(_ADAPTERS)
        _spawn_by_default()
        vars(torch.cuda).update(_is_compiled=lambda: False)
        os.environ[VARIABLE] = "1"
