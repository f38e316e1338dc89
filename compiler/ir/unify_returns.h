// Gives a kernel one exit, for passes that add an epilogue.
#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

// Turns every return into a branch to a new block, which is returned empty for the caller to fill and terminate.
llvm::BasicBlock* unify_returns(llvm::Function& entry);

}  // namespace ingot::compiler
