"""The runtime's structure: its parts form no cycle, and only one of them names Vulkan."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RUNTIME = ROOT / "runtime"
FILES = sorted(path for path in RUNTIME.rglob("*") if path.suffix in (".cpp", ".h"))


def includes(path):
    return [ROOT / name for name in re.findall(r'^#include "(runtime/.*)"', path.read_text(), re.MULTILINE)]


# A public header belongs with the source file that implements it, so that calling up through one counts too.
IMPLEMENTATIONS = {
    header: path
    for path in FILES
    for header in includes(path)
    if path.suffix == ".cpp" and header.parent == RUNTIME and header.stem == path.stem
}


def module_of(path):
    return IMPLEMENTATIONS.get(path, path).relative_to(RUNTIME).with_suffix("")


def folder_of(path):
    return module_of(path).parent


@pytest.mark.parametrize("part_of", [module_of, folder_of])
def test_no_part_depends_on_itself(part_of):
    needs = defaultdict(set)
    for path in FILES:
        needs[part_of(path)] |= {part_of(header) for header in includes(path)} - {part_of(path)}
    order = list(graphlib.TopologicalSorter(needs).static_order())  # a CycleError names the cycle
    assert order.index(part_of(RUNTIME / "vulkan/context.h")) < order.index(part_of(RUNTIME / "stream.h"))


def test_only_one_folder_names_vulkan():
    def names_vulkan(path):
        code = re.sub(r'//.*|"(\\.|[^"\\\n])*"', "", path.read_text())
        return re.search(r"\b(Vk[A-Z]|VK_|PFN_vk|vk[A-Z]|vk\b)|<vulkan/", code)

    others = [path for folder in ("backend", "format", "include") for path in (ROOT / folder).rglob("*.[ch]*")]
    assert {path.parent for path in [*FILES, *others] if names_vulkan(path)} == {RUNTIME / "vulkan"}
