// Warp-synchronous code from CUDA ends a reduction on volatile threadgroup memory, with no barriers once 32 threads are
// left. Vulkan does not promise that a subgroup runs in lockstep, so this puts simdgroup barriers around such accesses.
// Those wait only for the active threads, and so are safe in divergent code.
#pragma once

#include <llvm/IR/Module.h>

namespace ingot::compiler {

void insert_lockstep_barriers(llvm::Module& module);

}  // namespace ingot::compiler
