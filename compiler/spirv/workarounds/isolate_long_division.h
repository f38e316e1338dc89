// For DriverBug::MergedLongDivisions. In an address, NVIDIA's compiler takes the results of different 64-bit divisions
// for one value, so `x[i / n]` and `x[j / n]` become one load. Each such quotient and remainder therefore goes through
// an optimization barrier, which costs little beside the division.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void isolate_long_division(llvm::Function& entry);

}  // namespace ingot::compiler
