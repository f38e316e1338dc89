// For DriverBug::ZeroDivisionFolding. Where lavapipe finds an operand to be a constant zero, it makes `x / 0` undefined
// and `0 / x` zero, whatever x is. It finds more constants than we do, by unrolling loops, so every operand that might
// be zero goes through an optimization barrier.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void prevent_division_folding(llvm::Function& entry);

}  // namespace ingot::compiler
