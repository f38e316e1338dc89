"""Importing this package adds the device "ingot" to PyTorch, and its module, `torch.ingot`."""

import atexit
import sys

# `python -m torch_ingot` must work even where the rest of this file fails, to say why it does.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv) :][0] in ("torch_ingot", "-mtorch_ingot"):
    from torch_ingot_cli.processes import become_python

    become_python(["-m", "torch_ingot_cli", *sys.argv[1:]])

import torch
from torch.utils import backend_registration

if (_taken := torch._C._get_privateuse1_backend_name()) not in ("privateuseone", "ingot"):
    raise ImportError(f"torch_ingot: PyTorch has room for one added device, and {_taken!r} is already loaded")

import torch_ingot_autoload
from torch_ingot import _installation

_installation.load_extension()

from torch_ingot import _C, _mps_ops, _redirect, compat, ingot  # noqa: E402
from torch_ingot.compat import dormancy  # noqa: E402

# For CMAKE_PREFIX_PATH, like `torch.utils.cmake_prefix_path`.
cmake_prefix_path = str(_installation.FOLDER)

backend_registration.rename_privateuse1_backend("ingot")
torch._register_device_module("ingot", ingot)
for _part in "amp", "memory", "profiler":
    sys.modules[f"torch.ingot.{_part}"] = getattr(ingot, _part)
backend_registration.generate_methods_for_privateuse1_backend(for_storage=True)
_mps_ops.register()

# Before the driver's own exit handlers run.
atexit.register(_C.prepare_exit)
# Those that are registered later run earlier.
atexit.register(_C.settle_autograd_threads)
# After an uncaught exception, the other ranks may never join the collectives that this one has started.
atexit.register(lambda: _C.finish_collectives(not hasattr(sys, "last_value")))

redirect_cuda = _redirect.redirect_cuda
redirect_mps = _redirect.redirect_mps

if torch_ingot_autoload.is_loading_unasked:
    _C.set_dormant(True)
    compat.enable(compat.When.DORMANT)
compat.enable(compat.When.LOADED)
dormancy.when_awake(lambda: compat.enable(compat.When.AWAKE))
for _name in torch_ingot_autoload.requested_redirects():
    _redirect.redirect(_name)
