#include "compiler/spirv/legalize/emulate_floats.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/error.h"
#include "compiler/spirv/legalize/lower_sign_operations.h"
#include "compiler/spirv/legalize/soft_float.h"

namespace ingot::compiler {
namespace {

using namespace llvm;
using format::Feature;

// expand_operations does the two intrinsics on the bits.
bool only_moves_bits(const Instruction& instruction) {
  if (const auto* call = dyn_cast<IntrinsicInst>(&instruction)) {
    return call->getIntrinsicID() == Intrinsic::copysign || call->getIntrinsicID() == Intrinsic::is_fpclass;
  }
  return isa<BitCastInst>(instruction) ||
         !isa<UnaryOperator, BinaryOperator, FCmpInst, CastInst, CallInst>(instruction);
}

class Emulator {
 public:
  Emulator(LLVMContext& context, const format::Target& target) : builder_(context), target_(target) {}

  // Null if the instruction can stay.
  Value* rewrite(Instruction& instruction) {
    const auto involves = [&](const auto& matches) {
      return matches(instruction.getType()) ||
             any_of(instruction.operand_values(), [&](const Value* value) { return matches(value->getType()); });
    };
    const bool needs_promotion = involves([&](const Type* type) { return is_promoted(type); });
    const bool needs_float64 = involves([&](const Type* type) { return is_missing_double(type); });
    if ((!needs_promotion && !needs_float64) || only_moves_bits(instruction)) return nullptr;

    builder_.SetInsertPoint(&instruction);
    if (is_sign_operation(&instruction)) return sign_operation_on_bits(builder_, &instruction);
    if (isa<FPExtInst, FPTruncInst>(instruction)) return convert(instruction.getOperand(0), instruction.getType());
    if (needs_float64) refuse(instruction, lacks_feature("double", Feature::Float64));
    // Cooperative matrices take their elements as they are.
    return isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction) ? nullptr : promote(instruction);
  }

 private:
  bool is_promoted(const Type* type) const {
    return type->isBFloatTy() || (type->isHalfTy() && !target_.has(Feature::Float16));
  }
  bool is_missing_double(const Type* type) const { return type->isDoubleTy() && !target_.has(Feature::Float64); }

  Value* convert(Value* value, Type* to) {
    const Type* from = value->getType();
    // In one step, since rounding twice can give another result.
    if (is_missing_double(from) || (from->isDoubleTy() && to->isHalfTy())) return soft_truncate(builder_, value, to);
    Value* single =
        is_promoted(from) ? soft_extend(builder_, value) : builder_.CreateFPCast(value, builder_.getFloatTy());
    if (is_promoted(to)) return soft_truncate(builder_, single, to);
    return is_missing_double(to) ? soft_extend(builder_, single) : builder_.CreateFPCast(single, to);
  }

  Value* promote(Instruction& instruction) {
    auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    SmallVector<Value*> operands;
    for (Value* operand : intrinsic ? intrinsic->args() : instruction.operands()) {
      operands.push_back(is_promoted(operand->getType()) ? soft_extend(builder_, operand) : operand);
    }
    Type* type = instruction.getType();
    Type* computed = is_promoted(type) ? builder_.getFloatTy() : type;
    Value* result = nullptr;
    if (intrinsic) {
      result = builder_.CreateIntrinsic(computed, intrinsic->getIntrinsicID(), operands);
    } else if (const auto* conversion = dyn_cast<CastInst>(&instruction)) {
      result = builder_.CreateCast(conversion->getOpcode(), operands[0], computed);
    } else if (const auto* compare = dyn_cast<FCmpInst>(&instruction)) {
      result = builder_.CreateFCmp(compare->getPredicate(), operands[0], operands[1]);
    } else {
      result = builder_.CreateNAryOp(instruction.getOpcode(), operands);
    }
    return computed == type ? result : soft_truncate(builder_, result, type);
  }

  IRBuilder<> builder_;
  const format::Target& target_;
};

}  // namespace

void emulate_floats(Function& function, const format::Target& target) {
  Emulator emulator(function.getContext(), target);
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (Value* replacement = emulator.rewrite(instruction)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }
}

}  // namespace ingot::compiler
