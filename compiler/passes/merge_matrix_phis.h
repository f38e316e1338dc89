// LLVM can promote one variable twice, and then carries two copies of it around nested loops. It merges only phis that
// take the very same values, which those do not. A cooperative matrix fills too many registers to be held twice.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void merge_matrix_phis(llvm::Function& function);

}  // namespace ingot::compiler
