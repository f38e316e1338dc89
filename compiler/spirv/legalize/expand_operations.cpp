#include "compiler/spirv/legalize/expand_operations.h"

#include <cmath>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

class Expander : public IRBuilder<> {
 public:
  using IRBuilder::IRBuilder;

  // Null if the instruction can stay.
  Value* expand(Instruction& instruction) {
    if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) return expand_intrinsic(*call);
    if (instruction.getOpcode() == Instruction::SRem) {
      // Vulkan's remainder is undefined for negative operands.
      Value* a = instruction.getOperand(0);
      Value* b = instruction.getOperand(1);
      return CreateSub(a, CreateMul(CreateSDiv(a, b), b));
    }
    return nullptr;
  }

 private:
  Value* expand_intrinsic(IntrinsicInst& call) {
    if (call.arg_empty()) return nullptr;
    Value* a = call.getArgOperand(0);
    Value* b = call.arg_size() > 1 ? call.getArgOperand(1) : nullptr;
    if (auto* arithmetic = dyn_cast<WithOverflowInst>(&call)) {
      Value* result = CreateBinOp(arithmetic->getBinaryOp(), a, b);
      Value* pair = CreateInsertValue(PoisonValue::get(call.getType()), result, 0);
      return CreateInsertValue(pair, overflows(*arithmetic, result), 1);
    }
    if (auto* arithmetic = dyn_cast<SaturatingInst>(&call)) return saturate(*arithmetic);
    if (auto* compare = dyn_cast<CmpIntrinsic>(&call)) {
      return CreateSub(CreateZExt(CreateICmp(compare->getGTPredicate(), a, b), call.getType()),
                       CreateZExt(CreateICmp(compare->getLTPredicate(), a, b), call.getType()));
    }
    if (auto* extreme = dyn_cast<MinMaxIntrinsic>(&call)) {
      return width(a) == 32 ? nullptr : CreateSelect(CreateICmp(extreme->getPredicate(), a, b), a, b);
    }
    switch (call.getIntrinsicID()) {
      case Intrinsic::expect: return a;
      case Intrinsic::abs: return CreateSelect(CreateIsNeg(a), CreateNeg(a), a);
      case Intrinsic::ctpop: return width(a) == 32 ? nullptr : count_ones(a);
      case Intrinsic::ctlz: return count_leading_zeros(a);
      case Intrinsic::cttz: return count_ones(CreateAnd(CreateNot(a), CreateSub(a, like(a, 1))));
      case Intrinsic::bitreverse: return width(a) == 32 ? nullptr : reverse_bits(a);
      case Intrinsic::bswap: return swap_bytes(a);
      case Intrinsic::fshl: return funnel_shift(a, b, call.getArgOperand(2), true);
      case Intrinsic::fshr: return funnel_shift(a, b, call.getArgOperand(2), false);
      case Intrinsic::copysign: return copy_sign(a, b);
      case Intrinsic::is_fpclass: return is_in_class(a, static_cast<FPClassTest>(constant_operand(call, 1)));
      case Intrinsic::fptosi_sat: return to_integer(a, cast<IntegerType>(call.getType()), true);
      case Intrinsic::fptoui_sat: return to_integer(a, cast<IntegerType>(call.getType()), false);
      default: return nullptr;
    }
  }

  static unsigned width(const Value* value) { return value->getType()->getScalarSizeInBits(); }
  static Constant* like(const Value* integer, uint64_t value) { return ConstantInt::get(integer->getType(), value); }
  Value* bits_of(Value* real) { return CreateBitCast(real, getIntNTy(width(real))); }
  Value* low_word(Value* value) { return CreateZExtOrTrunc(value, getInt32Ty()); }
  Value* high_word(Value* value) { return width(value) > 32 ? low_word(CreateLShr(value, 32)) : getInt32(0); }

  Value* overflows(const BinaryOpIntrinsic& call, Value* result) {
    Value* a = call.getLHS();
    Value* b = call.getRHS();
    if (call.getBinaryOp() == Instruction::Mul) {
      // Dividing back fails for 0, and overflows itself for -1.
      Value* is_zero = CreateIsNull(a);
      Value* is_minus_one = call.isSigned() ? CreateICmpEQ(a, Constant::getAllOnesValue(a->getType())) : getFalse();
      Value* divisor = CreateSelect(CreateOr(is_zero, is_minus_one), like(a, 1), a);
      Value* differs = CreateICmpNE(call.isSigned() ? CreateSDiv(result, divisor) : CreateUDiv(result, divisor), b);
      return CreateSelect(is_minus_one, CreateICmpEQ(b, getInt(APInt::getSignedMinValue(width(a)))),
                          CreateAnd(CreateNot(is_zero), differs));
    }
    const bool adds = call.getBinaryOp() == Instruction::Add;
    if (!call.isSigned()) return adds ? CreateICmpULT(result, a) : CreateICmpULT(a, b);
    return CreateIsNeg(CreateAnd(CreateXor(a, result), adds ? CreateXor(b, result) : CreateXor(a, b)));
  }

  Value* saturate(const SaturatingInst& call) {
    Value* a = call.getLHS();
    Value* result = CreateBinOp(call.getBinaryOp(), a, call.getRHS());
    const unsigned bits = width(a);
    Value* limit = getInt(call.getBinaryOp() == Instruction::Add ? APInt::getMaxValue(bits) : APInt::getZero(bits));
    if (call.isSigned()) {
      limit =
          CreateSelect(CreateIsNeg(a), getInt(APInt::getSignedMinValue(bits)), getInt(APInt::getSignedMaxValue(bits)));
    }
    return CreateSelect(overflows(call, result), limit, result);
  }

  Value* count_ones(Value* value) {
    Value* count = CreateUnaryIntrinsic(Intrinsic::ctpop, low_word(value));
    if (width(value) > 32) count = CreateAdd(count, CreateUnaryIntrinsic(Intrinsic::ctpop, high_word(value)));
    return CreateZExtOrTrunc(count, value->getType());
  }

  Value* count_leading_zeros(Value* value) {
    const auto highest_bit = [&](Value* word) {  // -1 for zero
      return create_op(*this, Op::Glsl, getInt32Ty(), {getInt32(GLSLstd450FindUMsb), word});
    };
    Value* highest = highest_bit(low_word(value));
    if (width(value) > 32) {
      Value* high = high_word(value);
      highest = CreateSelect(CreateIsNull(high), highest, CreateAdd(highest_bit(high), getInt32(32)));
    }
    return CreateZExtOrTrunc(CreateSub(getInt32(width(value) - 1), highest), value->getType());
  }

  Value* reverse_bits(Value* value) {
    const auto reversed = [&](Value* word) {
      return CreateZExt(CreateUnaryIntrinsic(Intrinsic::bitreverse, word), getInt64Ty());
    };
    Value* all = CreateOr(CreateShl(reversed(low_word(value)), 32), reversed(high_word(value)));
    return CreateTrunc(CreateLShr(all, 64 - width(value)), value->getType());
  }

  Value* swap_bytes(Value* value) {
    Value* result = like(value, 0);
    for (unsigned shift = 0; shift < width(value); shift += 8) {
      result = CreateOr(CreateShl(result, 8), CreateAnd(CreateLShr(value, shift), 0xff));
    }
    return result;
  }

  Value* funnel_shift(Value* high, Value* low, Value* count, bool leftward) {
    count = CreateURem(count, like(count, width(count)));
    // The other part moves in two steps, so that a count of zero never shifts by the whole width.
    Value* rest = CreateSub(like(count, width(count) - 1), count);
    return leftward ? CreateOr(CreateShl(high, count), CreateLShr(CreateLShr(low, 1), rest))
                    : CreateOr(CreateShl(CreateShl(high, 1), rest), CreateLShr(low, count));
  }

  Value* copy_sign(Value* magnitude, Value* sign) {
    const APInt sign_bit = APInt::getSignMask(width(sign));
    return CreateBitCast(CreateOr(CreateAnd(bits_of(magnitude), ~sign_bit), CreateAnd(bits_of(sign), sign_bit)),
                         magnitude->getType());
  }

  Value* is_in_class(Value* real, FPClassTest test) {
    const fltSemantics& format = real->getType()->getFltSemantics();
    const APInt normal = APFloat::getSmallestNormalized(format).bitcastToAPInt();
    const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
    const APInt quiet = APFloat::getQNaN(format).bitcastToAPInt();
    const APInt sign = APInt::getSignMask(width(real));
    const APInt zero = APInt::getZero(width(real));
    Value* bits = bits_of(real);
    Value* result = getFalse();
    // Each class is a range of magnitudes, with one sign.
    const auto add = [&](FPClassTest positive, FPClassTest negative, const APInt& first, const APInt& end) {
      for (const auto& [which, start] : {std::pair(positive, first), std::pair(negative, first | sign)}) {
        if ((test & which) == fcNone) continue;
        result = CreateOr(CreateICmpULT(CreateSub(bits, getInt(start)), getInt(end - first)), result);
      }
    };
    add(fcPosZero, fcNegZero, zero, zero + 1);
    add(fcPosSubnormal, fcNegSubnormal, zero + 1, normal);
    add(fcPosNormal, fcNegNormal, normal, infinity);
    add(fcPosInf, fcNegInf, infinity, infinity + 1);
    add(fcSNan, fcSNan, infinity + 1, quiet);
    add(fcQNan, fcQNan, quiet, sign);
    return result;
  }

  Value* to_integer(Value* real, IntegerType* type, bool is_signed) {
    if (width(real) < 32) real = CreateFPExt(real, getFloatTy());
    const int bits = static_cast<int>(type->getBitWidth());
    const double end = std::ldexp(1.0, is_signed ? bits - 1 : bits);
    const auto number = [&](double value) { return ConstantFP::get(real->getType(), value); };
    Value* is_high = CreateFCmpOGE(real, number(end));
    Value* in_range = CreateAnd(CreateFCmpOGE(real, number(is_signed ? -end : 0)), CreateNot(is_high));
    Value* safe = CreateSelect(in_range, real, number(0));
    Value* result = is_signed ? CreateFPToSI(safe, type) : CreateFPToUI(safe, type);
    if (is_signed)
      result = CreateSelect(CreateFCmpOLT(real, number(-end)), getInt(APInt::getSignedMinValue(bits)), result);
    return CreateSelect(is_high, getInt(is_signed ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits)), result);
  }
};

bool is_hint(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return call && call->isAssumeLikeIntrinsic() && call->use_empty();
}

// Drivers do not expect to select between matrices, but all handle a phi of them.
void select_by_branching(SelectInst& select) {
  BasicBlock* head = select.getParent();
  Instruction* taken = SplitBlockAndInsertIfThen(select.getCondition(), select.getIterator(), false);
  PHINode* phi = PHINode::Create(select.getType(), 2, "", select.getIterator());
  phi->addIncoming(select.getTrueValue(), taken->getParent());
  phi->addIncoming(select.getFalseValue(), head);
  select.replaceAllUsesWith(phi);
  select.eraseFromParent();
}

}  // namespace

void expand_operations(Function& function) {
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(function)))) {
    if (is_hint(*instruction)) {
      instruction->eraseFromParent();
    } else if (isa<SelectInst>(instruction) && MatrixType::of(instruction->getType())) {
      select_by_branching(*cast<SelectInst>(instruction));
    } else if (Value* expansion = Expander(instruction).expand(*instruction)) {
      instruction->replaceAllUsesWith(expansion);
      instruction->eraseFromParent();
    }
  }
}

}  // namespace ingot::compiler
