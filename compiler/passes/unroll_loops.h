// An array stays in registers only if every index is a constant, so loops over one are unrolled far more readily than
// LLVM's CPU-minded heuristics would. Unrolling is complete or not at all: partial unrolling is left to the driver.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

// Returns whether any loop was unrolled, in which case cleaning up may reveal more trip counts.
bool unroll_loops(llvm::Function& function);

}  // namespace ingot::compiler
