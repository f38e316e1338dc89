// Keeps convergent operations in the loop in which the source has them. In `for (...) { if (c) { x = simd_sum(x);
// break; } }` the sum is over the threads that leave in one iteration. In the control-flow graph, though, that block
// lies outside the loop, where all threads would reconverge first. While clang's block order and line numbers still
// show the source's nesting, this gives such a block a back edge that is never taken, which later passes cannot remove.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

void preserve_convergence(llvm::Function& function);

}  // namespace ingot::compiler
