#include "compiler/spirv/legalize/lower_bfloat.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace ingot::compiler {
namespace {

using namespace llvm;

bool is_bfloat(const Value* value) {
  return value->getType()->isBFloatTy();
}

Value* widen(IRBuilderBase& builder, Value* value) {
  Value* bits = builder.CreateZExt(builder.CreateBitCast(value, builder.getInt16Ty()), builder.getInt32Ty());
  return builder.CreateBitCast(builder.CreateShl(bits, 16), builder.getFloatTy());
}

// To nearest, ties to even. The carry of that would turn some NaNs into zeros or infinities.
Value* round(IRBuilderBase& builder, Value* value) {
  Value* bits = builder.CreateBitCast(value, builder.getInt32Ty());
  Value* half_unit = builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(bits, 16), 1), builder.getInt32(0x7fff));
  Value* rounded = builder.CreateSelect(builder.CreateFCmpUNO(value, value), builder.getInt32(0x7fc00000),
                                        builder.CreateAdd(bits, half_unit));
  Value* result = builder.CreateLShr(rounded, 16);
  return builder.CreateBitCast(builder.CreateTrunc(result, builder.getInt16Ty()), builder.getBFloatTy());
}

// The same operation with float in place of bfloat, or null if it only moves bits.
Value* in_float(Instruction& instruction, IRBuilderBase& builder) {
  auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (!intrinsic &&
      (isa<BitCastInst>(instruction) || !isa<UnaryOperator, BinaryOperator, FCmpInst, CastInst>(instruction))) {
    return nullptr;
  }
  SmallVector<Value*> operands;
  for (Value* operand : intrinsic ? intrinsic->args() : instruction.operands()) {
    operands.push_back(is_bfloat(operand) ? widen(builder, operand) : operand);
  }
  Type* result = is_bfloat(&instruction) ? builder.getFloatTy() : instruction.getType();
  if (intrinsic) return builder.CreateIntrinsic(result, intrinsic->getIntrinsicID(), operands);
  if (isa<FPExtInst, FPTruncInst>(instruction)) return builder.CreateFPCast(operands[0], result);
  if (auto* conversion = dyn_cast<CastInst>(&instruction))
    return builder.CreateCast(conversion->getOpcode(), operands[0], result);
  if (auto* compare = dyn_cast<FCmpInst>(&instruction))
    return builder.CreateFCmp(compare->getPredicate(), operands[0], operands[1]);
  return builder.CreateNAryOp(instruction.getOpcode(), operands);
}

}  // namespace

void lower_bfloat(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!is_bfloat(&instruction) && none_of(instruction.operand_values(), is_bfloat)) continue;
    IRBuilder<> builder(&instruction);
    if (Value* result = in_float(instruction, builder)) {
      instruction.replaceAllUsesWith(is_bfloat(&instruction) ? round(builder, result) : result);
      instruction.eraseFromParent();
    }
  }
}

}  // namespace ingot::compiler
