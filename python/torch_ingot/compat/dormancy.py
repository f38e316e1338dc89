"""The state in which `import torch` alone leaves Ingot: the name "ingot" works, but PyTorch sees no accelerator.

Ingot wakes when the script uses a device or imports `torch_ingot`. `accelerator.py` has the patches that hide it.
"""

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from torch_ingot import _C

_PACKAGE = sys.modules["torch_ingot"]
_SPEC = _PACKAGE.__spec__

_callbacks: list[Callable[[], object]] = []


class _ExplicitImport(Loader):
    """Serves `import torch_ingot` with the package that is already loaded, and wakes Ingot.

    Python has no hook for importing a module that is in `sys.modules`, so the package is kept out of it until then.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != _PACKAGE.__name__ or _SPEC is None:
            return None
        spec = copy.copy(_SPEC)
        spec.loader = self
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _PACKAGE

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = _SPEC
        wake()


def watch_for_import() -> None:
    sys.meta_path.insert(0, _ExplicitImport())
    del sys.modules[_PACKAGE.__name__]


def wake() -> None:
    _C.set_dormant(False)
    sys.modules[_PACKAGE.__name__] = _PACKAGE
    while _callbacks:
        _callbacks.pop(0)()


def is_dormant() -> bool:
    return _C.is_dormant()


def when_awake(callback: Callable[[], object]) -> None:
    if is_dormant():
        _callbacks.append(callback)
    else:
        callback()


@contextlib.contextmanager
def internal_imports() -> Iterator[None]:
    """Lets Ingot import more of itself without waking."""
    sys.modules[_PACKAGE.__name__] = _PACKAGE
    try:
        yield
    finally:
        if is_dormant():
            sys.modules.pop(_PACKAGE.__name__, None)
