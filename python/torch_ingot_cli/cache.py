"""Shows or clears the cache of compiled kernels. Clearing it is safe while programs run."""

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import torch_ingot_platform

# Also matches the temporary file of an interrupted write, whose name goes on after the suffix.
_ENTRIES = "*.ingot-cache*"


def folder() -> Path | None:
    """Where the runtime keeps the cache. Asking the runtime would need an installation that works."""
    if chosen := os.environ.get("INGOT_CACHE_DIR"):
        return Path(chosen)
    caches = torch_ingot_platform.user_cache_directory()
    return caches / "ingot" if caches else None


def _sizes(cache: Path) -> dict[Path, int]:
    sizes = {}
    with contextlib.suppress(FileNotFoundError):
        for path in cache.iterdir():
            with contextlib.suppress(FileNotFoundError):  # a running program may have removed it
                if path.match(_ENTRIES) and not path.is_dir():
                    sizes[path] = path.lstat().st_size
    return sizes


def _amount(sizes: dict[Path, int]) -> str:
    return f"{len(sizes)} {'entry' if len(sizes) == 1 else 'entries'}, {sum(sizes.values()) / 2**20:.1f} MiB"


def describe() -> str:
    cache = folder()
    if cache is None:
        return "none"
    try:
        return f"{cache} ({_amount(_sizes(cache))})"
    except OSError as error:
        return f"{cache} ({error.strerror})"


def problem() -> str | None:
    """Why nothing can be cached, if that is so."""
    remedy = "so every process compiles its kernels again. Set INGOT_CACHE_DIR to a folder of your own."
    cache = folder()
    if cache is None:
        return f"There is no home folder for the cache, {remedy}"
    nearest = next(path for path in (cache, *cache.absolute().parents) if os.access(path, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        return f"The cache in {cache} cannot be written, {remedy}"
    return None


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="ingot cache", description=__doc__)
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show", help="the default is show")
    action = parser.parse_args(arguments).action
    cache = folder()
    if action == "show" or cache is None:
        print(f"Cache: {describe()}")
        if trouble := problem():
            print(trouble)
        return 0
    try:
        sizes = _sizes(cache)
        for path in sizes:
            path.unlink(missing_ok=True)
    except OSError as error:
        print(f"ingot cache: cannot clear {cache}: {error.strerror}", file=sys.stderr)
        return 1
    print(f"Removed {_amount(sizes)}, from {cache}")
    return 0
