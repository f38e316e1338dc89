"""Only the platform files call the operating system."""

import re

import pytest

from install.user import ROOT

# Every header with an extension, but those of the libraries in use.
LIBRARIES = "ATen|c10|torch|pybind11|fmt|kineto|llvm|clang|spirv|vulkan|simd|ingot|kernels|runtime"
SYSTEM_HEADER = rf"#include <(?!({LIBRARIES})/|Python\.h).*\.h>"
SYSTEM_PATH = r"""["']/(proc|dev|sys|tmp|usr|etc)/|XDG_"""
UNIX_PYTHON = r"\b(import|from) (fcntl|resource|pwd|grp|termios)\b|\bos\.(sched_|fork|uname|gete?uid|sysconf)\w*\("


@pytest.mark.parametrize(
    ("folders", "suffixes", "pattern", "platform_files"),
    [
        (
            ["backend", "compiler", "format", "include", "runtime"],
            [".cpp", ".h"],
            SYSTEM_HEADER,
            {"compiler/driver/platform_linux.cpp", "runtime/os/platform.h", "runtime/os/platform_linux.cpp"},
        ),
        (["python"], [".py"], UNIX_PYTHON, {"python/torch_ingot_platform.py"}),
    ],
    ids=["c++", "python"],
)
def test_system_calls(folders, suffixes, pattern, platform_files):
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in suffixes]
    calling = [path for path in files if re.search(f"{pattern}|{SYSTEM_PATH}", path.read_text())]
    assert {str(path.relative_to(ROOT)) for path in calling} == platform_files
