// Value numbering for phis of cooperative matrices, by partition refinement. LLVM can promote one variable twice, and
// then keeps two copies of it live through nested loops: it merges only phis with identical operands, not congruent
// cycles. A matrix takes too many registers to be held twice.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void merge_matrix_phis(llvm::Function& function);

}  // namespace ingot::compiler
