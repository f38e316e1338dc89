"""What is installed, found without importing it."""

import contextlib
import platform
import re
from importlib import metadata


def installed_version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"


def _torch_version() -> str:
    """With the build, as in 2.11.0+cu130, which the metadata of PyPI's wheels leaves out."""
    with contextlib.suppress(metadata.PackageNotFoundError, OSError):
        source = metadata.distribution("torch").locate_file("torch/version.py").read_text()
        if found := re.search(r"^__version__ = ['\"](.+)['\"]", source, re.MULTILINE):
            return found[1]
    return installed_version("torch")


def _system() -> str:
    parts = [f"{platform.system()} {platform.release()}", platform.machine(), " ".join(platform.libc_ver()).strip()]
    with contextlib.suppress(OSError):
        parts.insert(0, platform.freedesktop_os_release()["PRETTY_NAME"])
    return ", ".join(filter(None, parts))


def versions() -> dict[str, str]:
    return {
        "Ingot": installed_version("torch-ingot"),
        "PyTorch": _torch_version(),
        "Python": platform.python_version(),
        "System": _system(),
    }
