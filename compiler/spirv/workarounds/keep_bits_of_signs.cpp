#include "compiler/spirv/workarounds/keep_bits_of_signs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace ingot::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool changes_sign(Value* value) {
  return value->getType()->isFloatingPointTy() && (match(value, m_FAbs(m_Value())) || isa<UnaryOperator>(value));
}

Value* bits_of(IRBuilderBase& builder, Value* real) {
  const APInt sign = APInt::getSignMask(real->getType()->getScalarSizeInBits());
  if (!changes_sign(real)) return builder.CreateBitCast(real, builder.getIntNTy(sign.getBitWidth()));
  Value* bits = bits_of(builder, cast<Instruction>(real)->getOperand(0));
  return isa<UnaryOperator>(real) ? builder.CreateXor(bits, sign) : builder.CreateAnd(bits, ~sign);
}

}  // namespace

void keep_bits_of_signs(Function& function) {
  for (Instruction& user : instructions(function)) {
    if (!isa<BitCastInst, StoreInst, InsertElementInst>(user)) continue;
    IRBuilder<> builder(&user);
    for (Use& operand : user.operands()) {
      if (changes_sign(operand)) operand = builder.CreateBitCast(bits_of(builder, operand), operand->getType());
    }
  }
}

}  // namespace ingot::compiler
