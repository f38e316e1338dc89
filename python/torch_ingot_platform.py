"""All of Ingot's Python that depends on the operating system. `ingot` needs it even where `torch_ingot` is broken."""

import functools
import os
import struct
from pathlib import Path

LIBRARY_PATTERN = "*.so"

# Of a 64-bit ELF header: where the table of sections starts, the size of an entry, and their number.
_SECTION_TABLE = struct.Struct("=40xQ10xHH")


def usable_cpu_count() -> int:
    return len(os.sched_getaffinity(0))


@functools.cache
def may_have_gpu() -> bool:
    """Whether there is a GPU's device file: DRM's, NVIDIA's, WSL's, Qualcomm's or Arm's. No driver is loaded."""
    nodes = ("dri/renderD*", "nvidia[0-9]*", "dxg", "kgsl-3d*", "mali*")
    return any(any(Path("/dev").glob(pattern)) for pattern in nodes)


def user_cache_directory() -> Path | None:
    if caches := os.environ.get("XDG_CACHE_HOME"):
        return Path(caches)
    return Path(home, ".cache") if (home := os.environ.get("HOME")) else None


def is_truncated(library: Path) -> bool:
    """Whether a library lacks its end, as after a full disk. Loading such a file kills the process with SIGBUS."""
    try:
        with library.open("rb") as file:
            start, size, count = _SECTION_TABLE.unpack(file.read(_SECTION_TABLE.size))
        return bool(library.stat().st_size < start + size * count)
    except (OSError, struct.error):
        return False  # the loader refuses these by itself, and says why


def advice_for_loader_error(message: str) -> str | None:
    """What to do when the system is at fault, and not the installation."""
    if "GLIBCXX_" in message or "CXXABI_" in message:
        return "It needs the libstdc++ of GCC 11 or later; in a conda environment, run `conda install libstdcxx-ng`."
    if "GLIBC_" in message:
        return "It was built for a newer glibc than this system's: install it from source here."
    return None
