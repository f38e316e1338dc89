"""The C++ between PyTorch's dispatcher and a kernel: device checks, the current device, structured outputs."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torchgen
from torchgen.api import meta, structured
from torchgen.api.translate import translate
from torchgen.api.types import BaseCType, Binding, DispatcherSignature, Expr, MutRefCType, NamedCType, NativeSignature
from torchgen.api.types import tensorT as tensor_type
from torchgen.context import native_function_manager
from torchgen.gen import ParsedYaml, get_grouped_native_functions, parse_native_yaml
from torchgen.model import BackendMetadata, DeviceCheckType, DispatchKey, NativeFunction, NativeFunctionsGroup
from torchgen.model import SchemaKind as Kind


class UnknownOpError(Exception):
    pass


@dataclass(frozen=True)
class Op:
    """What one kernel implements: a single overload, or the overloads of a structured group."""

    function: NativeFunction  # of a structured group, the `out` overload
    group: NativeFunctionsGroup | None
    shared: BackendMetadata | None  # the kernel that CPU and CUDA have in common

    @property
    def name(self) -> str:
        return str(self.function.func.name)

    @property
    def overloads(self) -> list[NativeFunction]:
        return list(self.group.functions()) if self.group else [self.function]


@functools.cache
def parsed_functions() -> ParsedYaml:
    folder = Path(torchgen.__file__).parent / "packaged" / "ATen" / "native"
    return parse_native_yaml(str(folder / "native_functions.yaml"), str(folder / "tags.yaml"))


@functools.cache
def catalogue() -> dict[str, Op]:
    parsed = parsed_functions()

    def shared(function: NativeFunction) -> BackendMetadata | None:
        cpu, cuda = (parsed.backend_indices[key].get_kernel(function) for key in (DispatchKey.CPU, DispatchKey.CUDA))
        return cpu if cpu and cuda and cpu.kernel == cuda.kernel else None

    ops = []
    for item in get_grouped_native_functions(parsed.native_functions):
        if isinstance(item, NativeFunction):
            ops.append(Op(item, None, shared(item)))
        elif item.structured:
            ops.append(Op(item.out, item, shared(item.out)))
        else:
            ops.extend(Op(function, None, shared(function)) for function in item.functions())
    return {op.name: op for op in ops}


def find_own(name: str) -> Op:
    if name in catalogue():
        return catalogue()[name]
    for op in catalogue().values():
        if any(str(function.func.name) == name for function in op.overloads):
            raise UnknownOpError(f"{name} is structured: implement {op.name}")
    raise UnknownOpError(f"this version of PyTorch has no op {name}")


def find_reused(name: str) -> list[Op]:
    def matches(function: NativeFunction) -> bool:
        return name in (str(function.func.name), str(function.func.name.name), function.root_name)

    found = [op for op in catalogue().values() if op.shared and any(map(matches, op.overloads))]
    if not found:
        raise UnknownOpError(f"no op named {name} has one kernel for both CPU and CUDA")
    return found


def expressions(context: Sequence[Binding | Expr], goals: Sequence[Binding]) -> str:
    return ", ".join(item.expr for item in translate(context, goals, method=False))


def tensor_arguments(function: NativeFunction) -> list[str]:
    arguments = function.func.arguments
    return [a.name for a in (*arguments.out, *arguments.flat_positional) if a.type.is_tensor_like()]


def device_check(function: NativeFunction) -> list[str]:
    names = tensor_arguments(function)
    if function.device_check == DeviceCheckType.NoCheck or not names:
        return []
    return ["std::optional<c10::Device> common_device;"] + [
        f'c10::impl::check_and_update_common_device(common_device, {name}, "{function.func.name}", "{name}");'
        for name in names
    ]


def plain_body(function: NativeFunction, signature: DispatcherSignature, kernel: str, own: bool) -> list[str]:
    candidates = (["device"] if function.func.arguments.tensor_options else []) + tensor_arguments(function)
    scope = f"const ::ingot::DeviceScope device_scope({', '.join(candidates)});"
    native = NativeSignature(function.func, symint=signature.symint)
    call = f"return {kernel}({expressions(signature.arguments(), native.arguments())});"
    return [scope, call] if candidates and (own or function.device_guard) else [call]


def structured_body(
    function: NativeFunction, signature: DispatcherSignature, kernel: str, group: NativeFunctionsGroup
) -> list[str]:
    kind = function.func.kind()
    outputs = structured.out_arguments(group)
    given = ["self"] if kind == Kind.inplace else [a.name for a in function.func.arguments.out]
    mode = "InPlace" if kind == Kind.inplace else "Out"
    construct = f"(::ingot::OutputKind::{mode}, {', '.join(given)})" if given else ""
    lines = [f"::ingot::Structured<{kernel}, {len(outputs)}> op{construct};"]

    context: list[Binding | Expr] = list(signature.arguments())
    check = f"op.meta({expressions(context, structured.meta_arguments(group))});"
    if precomputed := group.out.precomputed:
        check = f"const auto precomputed = {check}"
        for argument in (a for values in (*precomputed.replace.values(), precomputed.add) for a in values):
            cpp_type = structured.argument_type(argument, binds=argument.name)
            context.append(Expr(f"precomputed.{argument.name}", cpp_type))
    lines.append(check)

    for i, output in enumerate(outputs):
        reference = NamedCType(output.nctype.name, MutRefCType(BaseCType(tensor_type)))
        context.append(Expr(f"op.outputs[{i}].get()", reference))
    lines.append(f"op.impl({expressions(context, structured.impl_arguments(group))});")

    lines += [f"op.outputs[{i}].write_back();" for i in range(len(given))]
    results = given or [f"op.outputs[{i}].take()" for i in range(len(outputs))]
    return [*lines, f"return {results[0]};" if len(results) == 1 else f"return {{{', '.join(results)}}};"]


def own_class(op: Op) -> str:
    name = op.function.func.name
    return f"op_{name.name}_{name.overload_name}"


def declaration(op: Op) -> str:
    """What INGOT_IMPL defines."""
    with native_function_manager(op.function):
        if op.group:
            base, result, storage = f" : at::meta::structured_{meta.name(op.group)}", "void", ""
            parameters = structured.impl_arguments(op.group)
        else:
            signature = NativeSignature(op.function.func, symint=False)
            base, result, storage = "", signature.returns_type().cpp_type(), "static "
            parameters = signature.arguments()
        listed = ", ".join(parameter.defn() for parameter in parameters)
    return f"struct {own_class(op)}{base} {{\n  using Result = {result};\n  {storage}Result impl({listed});\n}};"


def wrapper_name(function: NativeFunction) -> str:
    return f"call_{function.func.name.name}_{function.func.name.overload_name}"


def wrapper(op: Op, function: NativeFunction, own: bool) -> str:
    reused = None if own else op.shared
    with native_function_manager(function):
        signature = DispatcherSignature(function.func, symint=reused is not None and reused.supports_symint())
        if op.group:
            kernel = f"at::native::structured_{reused.kernel}" if reused else f"::ingot::{own_class(op)}"
            body = structured_body(function, signature, kernel, op.group)
        else:
            kernel = f"at::native::{reused.kernel}" if reused else f"::ingot::{own_class(op)}::impl"
            body = plain_body(function, signature, kernel, own)
        head = signature.defn(wrapper_name(function))
    return "\n  ".join([f"{head} {{", *device_check(function), *body]) + "\n}"


def header(own_names: Iterable[str], reused_names: Iterable[str]) -> str:
    own = {name: find_own(name) for name in own_names}
    reused = {op.name: op for name in reused_names for op in find_reused(name) if op.name not in own}
    includes = {f"{op.function.root_name}_meta" for op in own.values() if op.group}
    includes |= {f"{op.function.root_name}_native" for op in reused.values()}
    overloads = [(op, function) for op in (*own.values(), *reused.values()) for function in op.overloads]
    # Function pointers, unlike TORCH_FN, share their boxing code among all ops of a signature: it builds much faster.
    registrations = [f'  m.impl("{f.func.name}", &{wrapper_name(f)});' for _, f in overloads]
    lines = [
        "#pragma once",
        *(f"#include <ATen/ops/{name}.h>" for name in sorted(includes)),
        "#include <ATen/core/op_registration/adaption.h>",
        "#include <torch/library.h>",
        '#include "backend/device/structured.h"',
        "namespace ingot {",
        *map(declaration, own.values()),
        "}",
        "namespace at {  // where the expressions that torchgen writes are valid",
        "namespace {",
        *(wrapper(op, function, op.name in own) for op, function in overloads),
        "TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {",
        *registrations,
        "}\n}\n}\n",
    ]
    return "\n".join(lines)


def layout_ops(layout: str) -> str:
    """What INGOT_LIST_OPS defines."""
    cpu, cuda = (parsed_functions().backend_indices[DispatchKey.parse(layout + key)].index for key in ("CPU", "CUDA"))
    rows = [f'  {{"{name}", {str(cuda.get(name) == kernel).lower()}}},' for name, kernel in cpu.items()]
    head = f"inline constexpr LayoutOp k{layout}Ops[] = {{"
    return "\n".join(['#include "backend/device/layouts.h"', "namespace ingot {", head, *rows, "};", "}\n"])
