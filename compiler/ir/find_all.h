#pragma once

#include <llvm/IR/InstIterator.h>

namespace ingot::compiler {

// The function's instructions of one class. It is a snapshot, so the caller may change the function as it goes.
template <class Kind>
llvm::SmallVector<Kind*> find_all(llvm::Function& function) {
  llvm::SmallVector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
  }
  return found;
}

}  // namespace ingot::compiler
