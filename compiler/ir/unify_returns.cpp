#include "compiler/ir/unify_returns.h"

#include <llvm/IR/Instructions.h>

#include "compiler/ir/find_all.h"

namespace ingot::compiler {

using namespace llvm;

BasicBlock* unify_returns(Function& entry) {
  BasicBlock* epilogue = BasicBlock::Create(entry.getContext(), "", &entry);
  for (ReturnInst* exit : find_all<ReturnInst>(entry)) {
    BasicBlock* block = exit->getParent();
    exit->eraseFromParent();
    BranchInst::Create(epilogue, block);
  }
  return epilogue;
}

}  // namespace ingot::compiler
