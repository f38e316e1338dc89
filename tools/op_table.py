"""Writes docs/guide/ops.md from what is registered with PyTorch's dispatcher: ./dev run python -m tools.op_table"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torchgen.model import DispatchKey, NativeFunction

import torch_ingot  # noqa: F401
from tools.op_wrappers import catalogue, parsed_functions

PAGE = Path(__file__).parents[1] / "docs/guide/ops.md"
# Bindings to one vendor's library, and PyTorch's tests of itself.
PRIVATE = re.compile(r"cudnn|miopen|mkldnn|cslt|triton|^_test_|^_foobar$")

INTRODUCTION = """\
# Ops

`./dev run python -m tools.op_table` writes this page, here for PyTorch {version}.

It lists the ATen ops that some backend has a kernel for, on dense tensors. PyTorch builds all others from these.
Bindings to a vendor's library, such as `cudnn_convolution`, are left out.

| Overloads | Number | Native in Ingot |
|---|---|---|
| that MPS has | {mps} |
| that CUDA has | {cuda} |

"Falls back" means that the op [runs on the CPU](pytorch.md#ops-without-a-kernel). "Missing" means that the CPU has no
kernel either, so the op raises `NotImplementedError`. So does an op whose result is quantized.
[Testing](../internals/testing.md#pytorchs-op-database) describes how the ops are checked.
"""


def kernel_of(function: NativeFunction, key: DispatchKey) -> bool:
    holder = catalogue()[str(function.structured_delegate)].function if function.structured_delegate else function
    is_ufunc = bool(holder.ufunc_inner_loop) and key != DispatchKey.MPS
    return is_ufunc or any(parsed_functions().backend_indices[key].has_kernel(each) for each in (function, holder))


def is_composite(function: NativeFunction) -> bool:
    """Whether PyTorch builds it from other ops where a backend has no kernel."""
    return not function.structured_delegate and function.has_composite_kernel


def runs_on(key: DispatchKey) -> Callable[[NativeFunction], bool]:
    return lambda function: kernel_of(function, key) or is_composite(function)


def is_native(function: NativeFunction) -> bool:
    name = f"aten::{function.func.name}"
    return torch._C._dispatch_has_kernel_for_dispatch_key(name, "PrivateUse1") or is_composite(function)


def functions_of(*keys: DispatchKey) -> list[NativeFunction]:
    return [
        function
        for function in parsed_functions().native_functions
        if any(kernel_of(function, key) for key in keys) and not PRIVATE.search(function.root_name)
    ]


def mark(answers: Iterable[bool]) -> str:
    found = set(answers)
    return "partly" if len(found) == 2 else "yes" if True in found else "no"


def status(overloads: list[NativeFunction]) -> str:
    absent = [function for function in overloads if not is_native(function)]
    if not absent:
        return "native"
    fate = "falls back" if any(map(runs_on(DispatchKey.CPU), absent)) else "missing"
    if len(absent) == len(overloads):
        return fate
    return f"{fate}: " + ", ".join(f"`{function.func.name}`" for function in absent)


def table(ops: dict[str, list[NativeFunction]]) -> str:
    lines = ["| Op | Ingot | MPS | CUDA |", "|---|---|---|---|"]
    for name, overloads in sorted(ops.items(), key=lambda item: item[0].lstrip("_")):
        others = (mark(map(runs_on(key), overloads)) for key in (DispatchKey.MPS, DispatchKey.CUDA))
        lines.append(f"| `{name}` | {status(overloads)} | {' | '.join(others)} |")
    return "\n".join(lines)


def page() -> str:
    def share(key: DispatchKey) -> str:
        functions = functions_of(key)
        return f"{len(functions)} | {sum(map(is_native, functions))}"

    ops = defaultdict(list)
    for function in functions_of(DispatchKey.CPU, DispatchKey.CUDA, DispatchKey.MPS):
        ops[function.root_name].append(function)
    native = {name: overloads for name, overloads in ops.items() if all(map(is_native, overloads))}
    others = {name: overloads for name, overloads in ops.items() if name not in native}
    version = ".".join(torch.__version__.split(".")[:2])
    introduction = INTRODUCTION.format(version=version, mps=share(DispatchKey.MPS), cuda=share(DispatchKey.CUDA))
    return f"{introduction}\n## Not native\n\n{table(others)}\n\n## Native\n\n{table(native)}\n"


if __name__ == "__main__":
    PAGE.write_text(page())
