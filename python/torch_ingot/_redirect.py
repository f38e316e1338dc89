"""Running scripts that were written for a Mac."""

import os
import threading

from torch_ingot import compat

VARIABLE = "INGOT_REDIRECT_MPS"

_lock = threading.Lock()


def redirect_mps() -> None:
    """Makes "mps" name this device, in every thread and in the processes that start later. It cannot be undone.

    Call it before importing anything that takes names from `torch.mps`. It hides CUDA, which cannot train beside Ingot.
    """
    with _lock:
        compat.enable(compat.When.MPS_REDIRECTED)
        os.environ[VARIABLE] = "1"
