// Keeps a driver's compiler from reasoning about a float, by combining its bits with a zero that it cannot know to be
// one.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {

llvm::Value* optimization_barrier(llvm::IRBuilderBase& builder, llvm::Value* value);

}  // namespace ingot::compiler
