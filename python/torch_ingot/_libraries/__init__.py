"""Teaches libraries that know devices by name about ours, if and when the user imports them."""

import importlib
import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# The library's module, and the function of this package that is given it.
_ADAPTERS = {
    "accelerate.state": "accelerate.adapt_state",
    "lightning.fabric.connector": "lightning.adapt_fabric",
    "lightning.pytorch.trainer.connectors.accelerator_connector": "lightning.adapt_trainer",
    "lightning_fabric.connector": "lightning.adapt_fabric",
    "pytorch_lightning.trainer.connectors.accelerator_connector": "lightning.adapt_trainer",
    "safetensors": "safetensors.adapt",
    "safetensors.torch": "safetensors.adapt",
    "torch.distributed.checkpoint.filesystem": "checkpoint.adapt",
    "transformers.integrations.hub_kernels": "transformers.adapt_hub_kernels",
    "transformers.trainer": "transformers.adapt_trainer",
    "transformers.training_args": "transformers.adapt_arguments",
}


def _adapt(name: str) -> None:
    file, function = _ADAPTERS[name].split(".")
    try:
        getattr(importlib.import_module(f"{__name__}.{file}"), function)(sys.modules[name])
    except Exception as error:  # another version of the library must still import, and work on other devices
        warnings.warn(f"torch_ingot: this version of {name} may not work with the device: {error!r}", stacklevel=1)


class _WatchedSpec(ModuleSpec):
    """Notices the end of an import. A loader could not: the import that brings in PyTorch, and us, is under way."""

    def __setattr__(self, attribute: str, value: object) -> None:
        super().__setattr__(attribute, value)
        if attribute == "_initializing" and not value and self.name in sys.modules:
            _adapt(self.name)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if type(spec) is ModuleSpec:
                    spec.__class__ = _WatchedSpec
                return spec
        return None


def register() -> None:
    sys.meta_path.insert(0, _Finder())
    add(dict(_ADAPTERS))


def add(adapters: Mapping[str, str]) -> None:
    """Applies each at once if its module has been imported, and otherwise when it is."""
    _ADAPTERS.update(adapters)
    for name in adapters:
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if spec is not None and getattr(spec, "_initializing", False):
            spec.__class__ = _WatchedSpec
        elif spec is not None:
            _adapt(name)
