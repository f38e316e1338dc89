// Code from CUDA ends a reduction on volatile threadgroup memory, with no barriers once 32 threads are left. Vulkan
// does not promise that a subgroup runs in step, so this puts simdgroup barriers around such accesses. Those wait only
// for the threads that are active, and so are safe in divergent code.
#pragma once

#include <llvm/IR/Module.h>

namespace ingot::compiler {

void keep_in_step(llvm::Module& module);

}  // namespace ingot::compiler
