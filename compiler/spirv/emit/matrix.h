// Cooperative matrices: SPV_KHR_cooperative_matrix, and the tiles of SPV_NV_cooperative_matrix2.
#pragma once

#include "compiler/ir/intrinsics.h"
#include "compiler/spirv/emit/memory.h"

namespace ingot::compiler {

// Returns the result's id, or 0 for a store.
Id emit_matrix(Context& context, Memory& memory, const llvm::CallInst& call, Op op);

}  // namespace ingot::compiler
