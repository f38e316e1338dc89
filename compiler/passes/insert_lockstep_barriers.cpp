#include "compiler/passes/insert_lockstep_barriers.h"

#include <spirv/unified1/spirv.hpp11>

#include "compiler/annotations.h"
#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

bool assumes_lockstep(const Instruction& instruction) {
  return instruction.isVolatile() && any_of(instruction.operand_values(), [](const Value* operand) {
           return operand->getType()->isPointerTy() &&
                  operand->getType()->getPointerAddressSpace() == kThreadgroupSpace;
         });
}

void put_barrier_before(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  create_barrier(builder, spv::Scope::Subgroup, /*mem_flags=*/0);
}

// A block needs a barrier at each end, since other threads may be active in the blocks before and after it.
void insert_lockstep_barriers(BasicBlock& block) {
  Instruction* last = nullptr;
  for (Instruction& instruction : block) {
    if (!assumes_lockstep(instruction)) continue;
    if (!isa_and_present<LoadInst>(last) || !isa<LoadInst>(instruction)) put_barrier_before(instruction);
    last = &instruction;
  }
  if (last) put_barrier_before(*last->getNextNode());
}

}  // namespace

void insert_lockstep_barriers(Module& module) {
  // Indirect calls have not been inlined yet, so any function may be reached.
  for (Function& function : module) {
    for (BasicBlock& block : function) insert_lockstep_barriers(block);
  }
}

}  // namespace ingot::compiler
