// Sparse and nested tensors are made of dense ones, so most of their ops are one function for every device.
#pragma once

#include <torch/library.h>

#include <initializer_list>
#include <string_view>

#include "backend/aten.h"

namespace ingot {

// An op that the CPU has for a layout. INGOT_LIST_OPS (backend/op.h) lists them.
struct LayoutOp {
  const char* name;
  bool is_shared;  // with CUDA, so it reads no data on the host
};

struct OwnKernel {
  const char* name;
  mutable torch::CppFunction function;
};

// The CPU's kernel: on the device's own tensors if it is shared, and otherwise as a fallback.
torch::CppFunction cpu_kernel(c10::DispatchKey cpu_key, bool is_shared);

// Registers our own kernels, and the CPU's for the other ops. Those that are not shared are fallbacks, or are left out
// where tensors of the layout cannot be copied back.
void register_layout(torch::Library& library, c10::DispatchKey cpu_key, c10::ArrayRef<LayoutOp> ops,
                     std::initializer_list<OwnKernel> own);

}  // namespace ingot
