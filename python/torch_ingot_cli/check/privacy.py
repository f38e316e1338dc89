"""Redacts from an error's text the paths and names that could identify the user."""

import contextlib
import getpass
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from torch_ingot_cli import cache

_PATH = re.compile(r"""(?:<folder>|(?<![\w.]))(?:[/\\][^\s/\\"':,()]+)+""")
# Paths within these are the same for everyone.
_PUBLIC_TAIL = re.compile(
    r"(?<=[/\\])(?:torch_ingot_cli|torch_ingot|torch)(?:[/\\].*)?$|(?<=[/\\])lib[\w+-]+\.so[.\d]*$"
)


def _folders() -> list[str]:
    """Known folders, longest first. They are matched literally, as the pattern for paths stops at a space."""
    folders = [sys.prefix, tempfile.gettempdir(), str(cache.folder() or ""), *sys.path]
    with contextlib.suppress(RuntimeError, OSError):
        folders += [str(Path.home()), str(Path.cwd())]
    for name, value in os.environ.items():
        if name.startswith(("INGOT_", "VK_", "LD_")):
            folders += value.split(os.pathsep)
    return sorted((folder for folder in folders if len(folder) > 1 and Path(folder).is_absolute()), key=len)[::-1]


def _names() -> list[str]:
    names = [platform.node(), platform.node().partition(".")[0]]
    with contextlib.suppress(KeyError, OSError):  # a user with no entry, as in some containers
        names.append(getpass.getuser())
    return [name for name in names if name]


def _shortened(path: re.Match[str]) -> str:
    tail = _PUBLIC_TAIL.search(path[0])
    return f".../{tail[0]}" if tail else "<path>"


def censor(text: str) -> str:
    for folder in _folders():
        text = re.sub(rf"(?<![\w>]){re.escape(folder)}(?![\w-])", "<folder>", text)
    text = _PATH.sub(_shortened, text).replace("<folder>", "<path>")
    for name in _names():
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "<name>", text)
    return text
