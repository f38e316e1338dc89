#include "compiler/spirv/workarounds/preserve_loop_values.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/ir/intrinsics.h"
#include "compiler/ir/simd_operations.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

bool depends_on_active_lanes(const Instruction& instruction) {
  const auto op = op_of(instruction);
  return isa<LoadInst>(instruction) || op == Op::Atomic || op == Op::Subgroup || op == Op::Exchange || op == Op::Ballot;
}

void find_live_out_reads(const Loop& loop, SetVector<Instruction*>& reads) {
  SetVector<Instruction*> live_out;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& instruction : *block) {
      if (any_of(instruction.users(), [&](User* user) { return !loop.contains(cast<Instruction>(user)); })) {
        live_out.insert(&instruction);
      }
    }
  }
  for (size_t i = 0; i < live_out.size(); ++i) {
    Instruction* instruction = live_out[i];
    if (depends_on_active_lanes(*instruction)) {
      reads.insert(instruction);
    } else if (!isa<PHINode>(instruction) || instruction->getParent() != loop.getHeader()) {
      for (Value* operand : instruction->operand_values()) {
        if (auto* source = dyn_cast<Instruction>(operand); source && loop.contains(source)) live_out.insert(source);
      }
    }
  }
}

void pass_through_phi(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  BasicBlock* head = instruction.getParent();
  Value* always = create_any_active(builder);
  Instruction* taken = SplitBlockAndInsertIfThen(always, instruction.getIterator(), false);
  PHINode* phi = PHINode::Create(instruction.getType(), 2, "", instruction.getIterator());
  instruction.replaceAllUsesWith(phi);
  instruction.moveBefore(taken->getIterator());
  phi->addIncoming(&instruction, taken->getParent());
  phi->addIncoming(Constant::getNullValue(phi->getType()), head);
}

}  // namespace

void preserve_loop_values(Function& function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  SetVector<Instruction*> reads;
  for (const Loop* loop : loops.getLoopsInPreorder()) find_live_out_reads(*loop, reads);
  for (Instruction* instruction : reads) pass_through_phi(*instruction);
}

}  // namespace ingot::compiler
