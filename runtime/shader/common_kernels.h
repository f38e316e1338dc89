// Compiling a kernel takes one core, and the program waits for it. Meanwhile the other cores fill the disk cache with
// the built-in kernels that programs most often go on to need, which kernels/common.txt lists.
#pragma once

#include "runtime/shader/compiler.h"

namespace ingot::detail {

// As compile_kernel. No thread outlives the call.
format::Kernel compile_with_common_kernels(const CompilerInput& input, const std::vector<std::string>& arguments);

}  // namespace ingot::detail
