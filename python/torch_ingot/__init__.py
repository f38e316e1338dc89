"""Importing this package adds the device "ingot" to PyTorch, and its module, `torch.ingot`."""

import atexit
import os
import sys

# `python -m torch_ingot` must work even where the rest of this file fails, to say why it does.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv) :][0] in ("torch_ingot", "-mtorch_ingot"):
    from torch_ingot_cli.processes import become_python

    become_python(["-m", "torch_ingot_cli", *sys.argv[1:]])

import torch
from torch.utils import backend_registration

if (_taken := torch._C._get_privateuse1_backend_name()) not in ("privateuseone", "ingot"):
    raise ImportError(f"torch_ingot: PyTorch has room for one added device, and {_taken!r} is already loaded")

from torch_ingot import _installation

_installation.load_extension()

from torch_ingot import _C, _distributed, _fake, _libraries, _mac, _mps_ops, ingot  # noqa: E402

# For CMAKE_PREFIX_PATH, like `torch.utils.cmake_prefix_path`.
cmake_prefix_path = str(_installation.FOLDER)

backend_registration.rename_privateuse1_backend("ingot")
torch._register_device_module("ingot", ingot)
sys.modules["torch.ingot.profiler"] = ingot.profiler
backend_registration.generate_methods_for_privateuse1_backend(for_storage=True)
_fake.register()
_mps_ops.register()
_libraries.register()

# Inductor looks for added devices only once, and may have done so already.
if _codegen := sys.modules.get("torch._inductor.codegen.common"):
    _codegen.init_backend_registration.cache_clear()

# Before the driver's own exit handlers run.
atexit.register(_C.finish_all_devices)
# Those that are registered later run earlier.
atexit.register(_C.settle_autograd_threads)
_distributed.register()

redirect_mps = _mac.redirect_mps
if os.environ.get(_mac.VARIABLE) == "1":
    redirect_mps()
