// SPIR-V has no call stack. A function that calls itself becomes a loop, and what it needs after a call goes into
// arrays with an element for each level. A call past the last level abandons the outermost call, which returns zeros.
// Threads at different levels would meet in the loop, so barriers and simd operations are refused.
#pragma once

#include <llvm/IR/Function.h>

#include "format/debug.h"

namespace ingot::compiler {

constexpr unsigned kMaxRecursionLevels = 32;
constexpr llvm::StringLiteral kLevelsMetadata = "ingot.levels";  // marks those arrays

void remove_recursion(llvm::Function& function);

// Makes such a call raise an error at the next wait.
void report_deep_calls(llvm::Function& entry, format::DebugInfo& debug);

}  // namespace ingot::compiler
