"""How the libraries come to know the device, whichever is imported first."""

import importlib
import sys

import pytest

from torch_ingot import _libraries


def test_no_library_is_imported_unasked_and_one_may_bring_the_device_in(run_python, tmp_path):
    pytest.importorskip("safetensors")
    (tmp_path / "accelerate").mkdir()
    (tmp_path / "accelerate/__init__.py").touch()
    (tmp_path / "accelerate/state.py").write_text(
        "import torch_ingot\nDistributedType = None\nclass PartialState:\n"
        "    default_device = property()\n    def _prepare_backend(self): ...\n"
    )
    script = f"""
        import sys, safetensors
        sys.path.insert(0, {str(tmp_path)!r})
        from accelerate.state import PartialState
        print(hasattr(PartialState._prepare_backend, "__wrapped__"), hasattr(safetensors.safe_open, "original"))
        print(sorted({{"lightning", "pytorch_lightning", "transformers", "safetensors.torch"}} & set(sys.modules)))
    """
    assert run_python(script) == "True True\n[]"


def test_a_version_that_has_changed_still_imports(tmp_path, monkeypatch):
    (tmp_path / "changed_library.py").write_text("answer = 42")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(_libraries._ADAPTERS, "changed_library", "accelerate.adapt_state")
    with pytest.warns(UserWarning, match="this version of changed_library may not work"):
        assert importlib.import_module("changed_library").answer == 42
    del sys.modules["changed_library"]
