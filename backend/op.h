// How an op is registered; docs/internals/adding-an-op.md has examples. tools/register_ops.py finds these macros at
// the start of a line in backend/X.cpp and writes "generated/X.h", which that file includes. Use them in namespace
// `ingot`, outside any anonymous namespace. An op that nobody registers falls back to the CPU.
#pragma once

#include "backend/aten.h"
#include "backend/launch/dtypes.h"
#include "backend/launch/launch.h"

// Begins the definition of our own kernel for one overload: INGOT_IMPL(native_dropout)(...) {...} or
// INGOT_IMPL(arange, start_out)(...) {...}. The parameters and result are those in <ATen/ops/NAME_native.h>, with
// plain integers for SymInt; the generated header declares them.
//
// For a structured op name the `out` overload, which gives the functional and in-place ones too. The body is then
// the `impl` member of a subclass of at::meta::structured_NAME, and runs once the outputs have their shapes.
//
// The tensors' device is current while the body runs.
#define INGOT_IMPL(name, ...) op_##name##_##__VA_ARGS__::Result op_##name##_##__VA_ARGS__::impl

// Registers PyTorch's own kernels, for ops whose CPU and CUDA kernels are one function. `ops` is a string of names
// with spaces between: "relu" is every such overload, in place and out too, and "max.dim_max" is one (with its group,
// if structured). Every dispatch stub that they reach must be filled, and they must not read tensor data on the host.
#define INGOT_REUSE(ops) static_assert(true)

// Defines `kLAYOUTOps` for backend/device/layouts.h, where the layout is Sparse, SparseCsr or NestedTensor.
#define INGOT_LIST_OPS(layout) static_assert(true)

// Fills one of PyTorch's dispatch stubs with a function, and reuses the ops that call it.
#define INGOT_STUB(ops, stub, ...) \
  [[maybe_unused]] static const bool stub##_filled = (at::native::stub.set_privateuse1_dispatch_ptr(__VA_ARGS__), true)
