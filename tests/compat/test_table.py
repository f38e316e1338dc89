"""The table of patches is complete, and the tests that it names exist."""

import ast
import re
from pathlib import Path

import pytest

from torch_ingot.compat import patching
from torch_ingot.compat.redirect_table import REDIRECT_PATCHES
from torch_ingot.compat.table import NATIVE_PATCHES, PATCHES

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "python/torch_ingot"
MACHINERY = {"__init__", "dormancy", "import_hook", "patching", "redirect_table", "rows", "stand_ins", "table"}
# Registering a module under its own name changes nothing of anyone else's.
ALLOWED = {"os.environ", "sys.modules[f'torch.ingot.{_part}']", "os.environ[REDIRECT_VARIABLES[name]]"}
MUTATORS = {"add", "append", "cache_clear", "clear", "discard", "extend", "insert", "pop", "setdefault", "update"}


def functions_of(path):
    return [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.FunctionDef)]


@pytest.mark.parametrize("patch", PATCHES + NATIVE_PATCHES, ids=lambda patch: patch.target)
def test_the_named_test_exists(patch):
    file, name = patch.test.split("::")
    assert name in [function.name for function in functions_of(ROOT / "tests" / file)]
    assert patch.reason


def test_every_patch_in_the_package_is_listed():
    written = {
        (path.stem, function.name)
        for path in PACKAGE.glob("compat/*.py")
        if path.stem not in MACHINERY
        for function in functions_of(path)
        if not function.name.startswith("_") and ast.unparse(function.returns) == "None"
    }
    assert written == {(patch.apply.__module__.rpartition(".")[2], patch.apply.__name__) for patch in PATCHES}


def edits_of_other_packages(source):
    """The expressions that assign to, or mutate, something that was imported from outside Ingot."""
    tree = ast.parse(source)
    foreign = {
        (alias.asname or alias.name).partition(".")[0]
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if not (getattr(node, "module", None) or alias.name).startswith("torch_ingot")
    }
    edited = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            edited.append(node)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("setattr", "vars", "patch", "patch.object"):
            edited += node.args[:1]
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in MUTATORS:
            edited += [node.func.value] * (not re.fullmatch(r"\w*ops|torch|aten", ast.unparse(node.func.value)))
    texts = {ast.unparse(node) for node in edited}
    return {
        text for text in texts if re.match(r"\w*", text)[0] in foreign - {"V"}
    } - ALLOWED  # V: the kernel being made


def test_the_scan_finds_patches():
    source = "import torch\nfrom a import b\ntorch.x.y = 1\nb[0] = 1\nsetattr(b, 'c', 1)\nb.d.update()\nown.z = 1"
    assert edits_of_other_packages(source) == {"torch.x.y", "b[0]", "b", "b.d"}


def test_nothing_is_patched_elsewhere():
    outside = {path: path.read_text() for path in PACKAGE.rglob("*.py") if path.parent.name != "compat"}
    assert [path for path, source in outside.items() if re.search(r"compat(\.| import .*)patching", source)] == []
    assert {path: edits for path, source in outside.items() if (edits := edits_of_other_packages(source))} == {}


def test_every_native_patch_is_listed():
    sources = {str(path.relative_to(ROOT)): path.read_text() for path in ROOT.glob("backend/**/*.cpp")}
    keys = {name: re.findall(r"TORCH_LIBRARY_IMPL\(\w+, (\w+)", text) for name, text in sources.items()}
    patches = {name for name in sources if name.startswith("backend/compat/")}
    patches |= {name for name in sources if any(not key.endswith("PrivateUse1") for key in keys[name])}
    through_python = {name for patch in PATCHES for name in re.findall(r"backend/\S+\.cpp", patch.target)}
    assert patches == {patch.source for patch in NATIVE_PATCHES} | through_python


@pytest.mark.parametrize(
    ("patch", "name"),
    [
        pytest.param(patch, name, id=f"{patch.apply.__name__}-{name}")
        for patch in PATCHES
        if patch not in REDIRECT_PATCHES  # which cannot be undone; tests/redirect looks for complaints
        for name in patch.modules
    ],
)
def test_the_patch_fits_the_installed_version(patch, name):
    class Applied(Exception):
        """Rolls the patch back."""

    module = pytest.importorskip(name)
    with pytest.raises(Applied), patching.all_or_nothing():
        patch.apply(module)
        raise Applied
