"""torch.compile's default backend for the device. docs/internals/inductor.md says how the parts fit.

Nothing here is imported until Inductor asks for it.
"""

import functools

from torch._dynamo.device_interface import register_interface_for_device
from torch._inductor.codegen.common import register_backend_for_device, register_device_op_overrides

from torch_ingot import compat
from torch_ingot._inductor.graph_pass import GraphPass
from torch_ingot._inductor.interface import Interface, OpOverrides
from torch_ingot._inductor.scheduling import Scheduling
from torch_ingot._inductor.wrapper import CppWrapper, Wrapper


@functools.cache
def register() -> None:
    register_interface_for_device("ingot", Interface)
    register_device_op_overrides("ingot", OpOverrides())
    register_backend_for_device("ingot", Scheduling, Wrapper, CppWrapper, device_custom_pass=GraphPass())
    compat.enable(compat.When.INDUCTOR_LOADED)
