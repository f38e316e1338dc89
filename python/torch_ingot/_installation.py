"""Loads the compiled extension, or says why this installation cannot work and how to mend it."""

import importlib
import sys
from pathlib import Path

import torch

import torch_ingot_platform

FOLDER = Path(__file__).parent

_REBUILD = "pip install --no-build-isolation --no-deps --force-reinstall --no-cache-dir INGOT_SOURCE"


def load_extension() -> None:
    """Raises ImportError, whose text holds the diagnosis and the remedy."""
    try:
        built_for = (FOLDER / "torch_version.txt").read_text().strip()
    except (OSError, UnicodeError) as error:
        raise _damaged(f"it cannot read torch_version.txt ({error})") from error
    if not built_for:
        raise _damaged("torch_version.txt is empty")
    if _binary_interface(built_for) != _binary_interface(torch.__version__):
        raise ImportError(
            f"torch_ingot was built for PyTorch {built_for}, but this is PyTorch {torch.__version__}. Build it for "
            f"this PyTorch with `{_REBUILD}`, where INGOT_SOURCE is Ingot's folder or git+URL, or go back with "
            f"`pip install torch=={built_for.partition('+')[0]}`."
        )
    for library in FOLDER.glob(torch_ingot_platform.LIBRARY_PATTERN):
        if torch_ingot_platform.is_truncated(library):
            raise _damaged(f"{library.name} is cut short")
    try:
        importlib.import_module("torch_ingot._C")
    except ModuleNotFoundError as error:
        raise _damaged("it has no extension for Python {}.{}".format(*sys.version_info)) from error
    except ImportError as error:
        if advice := torch_ingot_platform.advice_for_loader_error(str(error)):
            raise ImportError(f"torch_ingot cannot be loaded: {error}. {advice}") from error
        raise _damaged(str(error)) from error


def _binary_interface(version: str) -> tuple[str, bool]:
    """PyTorch's C++ ABI changes with each release. Its CPU, CUDA and ROCm builds share one, and XPU has another."""
    release, _, flavour = version.partition("+")
    return release, "xpu" in flavour


def _damaged(reason: str) -> ImportError:
    return ImportError(
        f"torch_ingot in {FOLDER} is damaged or was never built: {reason}. Install its wheel again with "
        f"`pip install --force-reinstall --no-deps WHEEL`, or build it with `{_REBUILD}`."
    )
