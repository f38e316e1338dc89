#include "compiler/passes/keep_in_step.h"

#include <spirv/unified1/spirv.hpp11>

#include "compiler/annotations.h"
#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

bool counts_on_lockstep(const Instruction& instruction) {
  return instruction.isVolatile() && any_of(instruction.operand_values(), [](const Value* operand) {
           return operand->getType()->isPointerTy() &&
                  operand->getType()->getPointerAddressSpace() == kThreadgroupSpace;
         });
}

void put_barrier_before(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  create_barrier(builder, spv::Scope::Subgroup, /*mem_flags=*/0);
}

// A block needs one at each end, since the blocks before and after it may have other threads.
void keep_in_step(BasicBlock& block) {
  Instruction* last = nullptr;
  for (Instruction& instruction : block) {
    if (!counts_on_lockstep(instruction)) continue;
    if (!isa_and_present<LoadInst>(last) || !isa<LoadInst>(instruction)) put_barrier_before(instruction);
    last = &instruction;
  }
  if (last) put_barrier_before(*last->getNextNode());
}

}  // namespace

void keep_in_step(Module& module) {
  // What is called through a pointer has not been inlined yet.
  for (Function& function : module) {
    for (BasicBlock& block : function) keep_in_step(block);
  }
}

}  // namespace ingot::compiler
