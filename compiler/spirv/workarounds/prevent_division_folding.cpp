#include "compiler/spirv/workarounds/prevent_division_folding.h"

#include <llvm/IR/InstIterator.h>

#include "compiler/ir/intrinsics.h"
#include "compiler/ir/optimization_barrier.h"

namespace ingot::compiler {

using namespace llvm;

void prevent_division_folding(Function& entry) {
  for (Instruction& division : instructions(entry)) {
    if (division.getOpcode() != Instruction::FDiv && op_of(division) != Op::Divide) continue;
    IRBuilder<> builder(&division);
    for (const unsigned index : {0U, 1U}) {
      Value* operand = division.getOperand(index);
      const auto* constant = dyn_cast<ConstantFP>(operand);
      if (!constant || constant->isZero()) division.setOperand(index, optimization_barrier(builder, operand));
    }
  }
}

}  // namespace ingot::compiler
