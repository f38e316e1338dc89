"""Post-import hooks: callbacks that run when a module has been imported."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

Callback = Callable[[ModuleType], None]

_pending: dict[str, list[Callback]] = {}


class _WatchedSpec(ModuleSpec):
    """Runs the callbacks when importlib marks the module as initialized.

    Wrapping the loader would miss the import that is already under way when it brings in PyTorch, and so Ingot.
    """

    def __setattr__(self, attribute: str, value: object) -> None:
        super().__setattr__(attribute, value)
        if attribute == "_initializing" and not value and self.name in sys.modules:
            for callback in _pending.pop(self.name, []):
                callback(sys.modules[self.name])


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _pending:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if type(spec) is ModuleSpec:
                    spec.__class__ = _WatchedSpec
                return spec
        return None


_finder = _Finder()


def after_import(name: str, callback: Callback) -> None:
    """Calls back with the module: at once if it has been imported, and otherwise when it is."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is not None and not getattr(spec, "_initializing", False):
        callback(sys.modules[name])
        return
    _pending.setdefault(name, []).append(callback)
    if spec is not None:
        spec.__class__ = _WatchedSpec
    elif _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
