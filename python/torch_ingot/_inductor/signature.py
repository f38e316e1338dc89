"""A generated kernel's parameters, as Metal declares them and as backend/python/generated_kernel.cpp binds them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch
from torch._inductor.codegen.common import SizeArg
from torch._inductor.ir import get_device_type
from torch._inductor.virtualized import V
from torch.utils._sympy.symbol import SymT, symbol_is_type

from torch_ingot._inductor.printer import METAL_TYPES
from torch_ingot._inductor.target import Target

# Encoder::kMaxBuffers, less one for the error sink.
_MAX_BUFFERS = 63


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    kind: str
    argument: Any  # in the calling Python code

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}" if self.type.endswith("*") else f"constant {self.type}& {self.name}"


def is_on_host(buffer: str) -> bool:
    return get_device_type(V.graph.get_buffer(buffer).get_device()) == "cpu"


def _is_double_buffer(description: Any) -> bool:
    is_double = not isinstance(description, SizeArg) and description.dtype == torch.float64
    return is_double and not is_on_host(description.buffer)


class Signature:
    def __init__(self, args: Any, packed: Collection[str], target: Target) -> None:
        """`packed` names the pointers that the kernel reads or writes in packs."""
        self._packed = packed
        _, arguments, descriptions, _ = args.python_argdefs()
        # Any device can run the copies of doubles that Inductor adds by itself.
        self.has_double = target.has_double or any(map(_is_double_buffer, descriptions))
        self._real_kind = "d" if self.has_double else "f"
        self.parameters = list(map(self._parameter, descriptions, arguments))
        self.kinds = "".join(parameter.kind for parameter in self.parameters)
        self.in_struct = len(self.parameters) > _MAX_BUFFERS

    def _parameter(self, description: Any, argument: Any) -> Parameter:
        name = description.name
        if isinstance(description, SizeArg):
            if argument.is_Symbol and symbol_is_type(argument, (SymT.FLOAT, SymT.UNBACKED_FLOAT)):
                return Parameter(name, "Real", self._real_kind, argument)
            return Parameter(name, "long", "i", argument)
        element, is_double = METAL_TYPES[description.dtype], description.dtype == torch.float64
        if is_on_host(description.buffer):
            return Parameter(name, element, self._real_kind if is_double else "h", argument)
        pointer, kind = (f"device const {element}*", "r") if name.startswith("in_ptr") else (f"device {element}*", "w")
        return Parameter(name, pointer, kind.upper() if name in self._packed else kind, argument)

    def definitions(self) -> list[str]:
        if not self.in_struct:
            return []
        return ["struct Arguments {", *(f"  alignas(8) {p.type} {p.name};" for p in self.parameters), "};"]

    def declarations(self) -> list[str]:
        return ["constant Arguments& arguments"] if self.in_struct else [p.declaration for p in self.parameters]

    def unpacking(self) -> list[str]:
        return [f"const auto {p.name} = arguments.{p.name};" for p in self.parameters if self.in_struct]
