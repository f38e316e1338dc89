// An optimization barrier: hides a scalar from the driver's compiler, by OR-ing its bits with a zero that is known only
// at run time.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {

llvm::Value* optimization_barrier(llvm::IRBuilderBase& builder, llvm::Value* value);
// Puts one between an instruction and all of its users.
void hide_result(llvm::Instruction& instruction);

}  // namespace ingot::compiler
