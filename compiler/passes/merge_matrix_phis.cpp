#include "compiler/passes/merge_matrix_phis.h"

#include <map>
#include <vector>

#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>

#include "compiler/ir/find_all.h"
#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

// For each phi, the first member of its congruence class.
using Leaders = std::map<const Value*, PHINode*>;

// Splits each class by the classes of its phis' incoming values.
Leaders refine(ArrayRef<PHINode*> phis, const Leaders& leaders) {
  std::map<std::vector<const Value*>, PHINode*> classes;
  Leaders refined;
  for (PHINode* phi : phis) {
    std::vector<const Value*> key{leaders.at(phi)};
    for (const BasicBlock* from : predecessors(phi->getParent())) {
      const Value* taken = phi->getIncomingValueForBlock(from);
      const auto leader = leaders.find(taken);
      key.push_back(leader != leaders.end() ? leader->second : taken);
    }
    refined[phi] = classes.try_emplace(std::move(key), phi).first->second;
  }
  return refined;
}

}  // namespace

void merge_matrix_phis(Function& function) {
  SmallVector<PHINode*> phis = find_all<PHINode>(function);
  erase_if(phis, [](const PHINode* phi) { return !MatrixType::of(phi->getType()); });

  // Optimistically, the phis of one block and type start in one class.
  std::map<std::pair<const BasicBlock*, const Type*>, PHINode*> firsts;
  Leaders leaders;
  for (PHINode* phi : phis) leaders[phi] = firsts.try_emplace({phi->getParent(), phi->getType()}, phi).first->second;
  for (Leaders last; last != leaders;) {
    last = leaders;
    leaders = refine(phis, last);
  }

  for (PHINode* phi : phis) {
    if (leaders.at(phi) == phi) continue;
    phi->replaceAllUsesWith(leaders.at(phi));
    phi->eraseFromParent();
  }
}

}  // namespace ingot::compiler
