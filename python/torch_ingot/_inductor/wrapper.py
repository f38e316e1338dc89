"""The Python code around the kernels."""

import builtins
import symtable
from typing import Any, NoReturn

import torch
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.codegen.wrapper import PythonWrapperCodegen, SubgraphPythonWrapperCodegen
from torch._inductor.virtualized import V

from torch_ingot import _C


def compile_ingot(
    name: str,
    source: str,
    *,
    kinds: str,
    in_struct: bool,
    error_context: str,
    device: int,
    largest_index: int,
    packed: bool,
) -> Any:
    """Compiles the form of a kernel that the traced call needs, on one of Inductor's threads."""
    kernel = _C.GeneratedKernel(source, name, kinds, in_struct, error_context)

    def compiled() -> _C.GeneratedKernel:
        kernel.compile(device, largest_index, packed)
        return kernel

    return AsyncCompile.submit(compiled)


def _undefined_names(code: str) -> set[str]:
    """The globals that the code's functions read, and that neither it nor Inductor's loader defines."""
    scopes = [module := symtable.symtable(code, "<generated>", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    read = {s.get_name() for scope in scopes[1:] for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    defined = {s.get_name() for s in module.get_symbols() if s.is_local()}
    loaded = (
        getattr(V.graph, table, ()) for table in ("constants", "torchbind_constants", "opaque_value_type_classes")
    )
    return {name for name in read.difference(defined, dir(builtins), *loaded) if not name.startswith("__")}


class Wrapper(PythonWrapperCodegen):
    @staticmethod
    def create(
        is_subgraph: bool, subgraph_name: str | None, parent_wrapper: Any, partition_signatures: Any = None
    ) -> PythonWrapperCodegen:
        if is_subgraph:
            assert subgraph_name is not None
            return _SubgraphWrapper(subgraph_name, parent_wrapper, partition_signatures)
        return Wrapper()

    def write_header(self) -> None:
        super().write_header()
        self.imports.writeline("from torch_ingot._C import empty_strided as empty_strided_ingot")
        self.imports.writeline(f"from {__name__} import compile_ingot")

    # Inductor names its streams as it enters a device guard and leaves the last as it exits one, but it writes guards
    # only for the GPUs that it knows. Our launcher needs none.
    def codegen_cuda_stream_enter(self, stream_idx: int) -> Any:
        from torch._inductor.stream_utils import get_stream_name  # PyTorch 2.11 has neither this nor the caller

        stream = "torch.accelerator.current_stream()"
        if (user_index := V.graph.scheduler.stream_idx_to_user_obj_idx.get(stream_idx)) is not None:
            stream = f"torch._dynamo.graph_bytecode_inputs.get_external_object_by_index({user_index})"
        self.writeline(f"{get_stream_name(stream_idx)} = {stream}")
        return super().codegen_cuda_stream_enter(stream_idx)

    def generate(self, is_inference: bool) -> Any:
        if getattr(V.graph.scheduler, "current_stream_idx", None) is not None:
            V.graph.scheduler.generate_stream_ctx_exit()
        code, kernels = super().generate(is_inference)
        # Inductor caches code before it first runs, so a NameError would outlive the process.
        if not isinstance(self, SubgraphPythonWrapperCodegen) and (names := _undefined_names(code.value)):
            raise NotImplementedError(f"torch.compile: the code for the ingot device lacks {', '.join(sorted(names))}")
        return code, kernels

    # Inductor's version allocates on the current device, which may not be the buffer's.
    def make_allocation(
        self,
        name: str,
        device: torch.device,
        dtype: torch.dtype,
        shape: Any,
        stride: Any,
        allocation_shape: Any = None,
        is_pinned: bool = False,
    ) -> str:
        if device.type != "ingot":
            return str(super().make_allocation(name, device, dtype, shape, stride, allocation_shape, is_pinned))
        sizes, strides = map(self.codegen_python_shape_tuple, (shape, stride))
        allocated = sizes if allocation_shape is None else self.codegen_python_shape_tuple(allocation_shape)
        line = f"{name} = empty_strided_ingot({allocated}, {strides}, {dtype}, {device.index})"
        return line if allocated == sizes else f"{line}.as_strided({sizes}, {strides})"


class _SubgraphWrapper(SubgraphPythonWrapperCodegen, Wrapper):
    pass


class CppWrapper(PythonWrapperCodegen):
    @staticmethod
    def create(*_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("torch.compile: the ingot device supports neither cpp_wrapper nor AOTInductor")
