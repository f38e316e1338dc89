// SPIR-V has no call stack. A function that calls itself becomes a loop with an explicit stack: each value that is live
// across a call gets an array with an element for each level. On overflow the outermost call is abandoned, and returns
// zeros. Threads at different levels would reconverge in the loop, so barriers and simd operations are refused.
#pragma once

#include <llvm/IR/Function.h>

#include "format/debug.h"

namespace ingot::compiler {

constexpr unsigned kMaxRecursionLevels = 32;
constexpr llvm::StringLiteral kLevelsMetadata = "ingot.levels";  // marks those arrays

void remove_recursion(llvm::Function& function);

// Makes an overflow raise an error at the next wait.
void report_stack_overflows(llvm::Function& entry, format::DebugInfo& debug);

}  // namespace ingot::compiler
