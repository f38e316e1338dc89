#include "compiler/spirv/legalize/lower_sign_operations.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace ingot::compiler {
namespace {

using namespace llvm;

Value* bits_of(IRBuilderBase& builder, Value* real) {
  const APInt sign = APInt::getSignMask(real->getType()->getScalarSizeInBits());
  if (!is_sign_operation(real)) return builder.CreateBitCast(real, builder.getIntNTy(sign.getBitWidth()));
  Value* bits = bits_of(builder, cast<Instruction>(real)->getOperand(0));
  return isa<UnaryOperator>(real) ? builder.CreateXor(bits, sign) : builder.CreateAnd(bits, ~sign);
}

}  // namespace

bool is_sign_operation(Value* value) {
  using namespace PatternMatch;
  return value->getType()->isFloatingPointTy() && (match(value, m_FAbs(m_Value())) || isa<UnaryOperator>(value));
}

Value* sign_operation_on_bits(IRBuilderBase& builder, Value* operation) {
  return builder.CreateBitCast(bits_of(builder, operation), operation->getType());
}

void lower_sign_operations(Function& function) {
  for (Instruction& user : instructions(function)) {
    if (!isa<BitCastInst, StoreInst, InsertElementInst>(user)) continue;
    IRBuilder<> builder(&user);
    for (Use& operand : user.operands()) {
      if (is_sign_operation(operand)) operand = sign_operation_on_bits(builder, operand);
    }
  }
}

}  // namespace ingot::compiler
