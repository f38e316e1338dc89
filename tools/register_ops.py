"""Writes the code that registers the backend's ops with PyTorch, for the version that is installed.

Each source file says what it implements with the macros of backend/op.h, and gets a header of its own.
"""

from __future__ import annotations

import argparse
import hashlib
import importlib.metadata
import re
import sys
from dataclasses import dataclass
from pathlib import Path

OWN = re.compile(r"^INGOT_IMPL\(\s*(\w+)\s*(?:,\s*(\w+)\s*)?\)", re.MULTILINE)
REUSED = re.compile(r'^INGOT_(?:REUSE|STUB|POINTWISE)\(((?:\s*"[^"]*")+)', re.MULTILINE)
LAYOUTS = re.compile(r"^INGOT_LIST_OPS\((\w+)\)", re.MULTILINE)
GUARDED = re.compile(r"^#if (!?)INGOT_TORCH_AT_LEAST\((\d+), (\d+)\)$.*?^#endif", re.MULTILINE | re.DOTALL)
TORCH_VERSION = importlib.metadata.version("torch")


def if_compiled(block: re.Match[str]) -> str:
    """A guarded block, or nothing where the preprocessor would drop it."""
    negated, major, minor = block.groups()
    at_least = [int(part) for part in TORCH_VERSION.split(".")[:2]] >= [int(major), int(minor)]
    return block[0] if at_least != bool(negated) else ""


@dataclass(frozen=True)
class Request:
    """The ops that one source file names."""

    own: tuple[str, ...]
    reused: tuple[str, ...]
    layouts: tuple[str, ...] = ()

    @staticmethod
    def scan(text: str) -> Request:
        text = GUARDED.sub(if_compiled, text)
        own = [f"{name}.{overload}" if overload else name for name, overload in OWN.findall(text)]
        reused = " ".join(REUSED.findall(text)).replace('"', " ").split()
        return Request(tuple(sorted(own)), tuple(sorted(set(reused))), tuple(LAYOUTS.findall(text)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("sources", type=Path, nargs="+", help="relative to the root, as their headers are to --out")
    arguments = parser.parse_args()

    scripts = [Path(__file__), Path(__file__).with_name("op_wrappers.py")]
    version = TORCH_VERSION + "".join(script.read_text() for script in scripts)
    for source in arguments.sources:
        request = Request.scan((arguments.root / source).read_text(encoding="utf-8"))
        digest = hashlib.sha256(f"{version}{request}".encode()).hexdigest()[:16]
        header = arguments.out / source.with_suffix(".h")
        stamp = header.with_suffix(".digest")
        if header.exists() and stamp.exists() and stamp.read_text() == digest:
            continue

        from tools import op_wrappers  # slow, and most builds change no header

        try:
            text = op_wrappers.header(request.own, request.reused) if request.own or request.reused else ""
        except op_wrappers.UnknownOpError as error:
            sys.exit(f"{source}: error: {error}")
        text += "".join(map(op_wrappers.layout_ops, request.layouts))
        header.parent.mkdir(parents=True, exist_ok=True)
        text = f"// Generated from {source.as_posix()} by tools/register_ops.py.\n{text}"
        if not header.exists() or header.read_text() != text:
            header.write_text(text)
        stamp.write_text(digest)


if __name__ == "__main__":
    main()
