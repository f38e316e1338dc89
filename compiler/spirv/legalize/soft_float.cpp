#include "compiler/spirv/legalize/soft_float.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/ir/intrinsics.h"

namespace ingot::compiler {
namespace {

using namespace llvm;

// The encoding of an IEEE 754 type.
struct Encoding {
  explicit Encoding(const Type* type)
      : bits(type->getScalarSizeInBits()),
        fraction_bits(APFloat::semanticsPrecision(type->getFltSemantics()) - 1),
        bias(APFloat::semanticsMaxExponent(type->getFltSemantics())),
        infinity(APFloat::getInf(type->getFltSemantics()).bitcastToAPInt().getZExtValue()),
        quiet_nan(APFloat::getQNaN(type->getFltSemantics()).bitcastToAPInt().getZExtValue()) {}

  uint64_t sign() const { return uint64_t{1} << (bits - 1); }

  unsigned bits;
  unsigned fraction_bits;
  uint64_t bias;
  uint64_t infinity;
  uint64_t quiet_nan;
};

Value* bits_of(IRBuilderBase& builder, Value* real) {
  return builder.CreateBitCast(real, builder.getIntNTy(real->getType()->getScalarSizeInBits()));
}

Value* float_to_double(IRBuilderBase& builder, Value* value) {
  const Encoding from(builder.getFloatTy());
  const Encoding to(builder.getDoubleTy());
  const auto wide = [&](Value* word) { return builder.CreateZExt(word, builder.getInt64Ty()); };
  Value* bits = bits_of(builder, value);
  Value* magnitude = builder.CreateAnd(bits, from.sign() - 1);

  // A subnormal is normalized: its leading one moves up to the implicit bit, and its exponent down.
  Value* zeros = builder.CreateBinaryIntrinsic(Intrinsic::ctlz, magnitude, builder.getFalse());
  Value* shift = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, zeros, builder.getInt32(31 - from.fraction_bits));
  Value* aligned = builder.CreateShl(wide(builder.CreateShl(magnitude, shift)), to.fraction_bits - from.fraction_bits);
  Value* rebias = builder.CreateSub(builder.getInt32(to.bias - from.bias), shift);
  Value* result = builder.CreateAdd(aligned, builder.CreateShl(wide(rebias), to.fraction_bits));

  Value* is_finite = builder.CreateICmpULT(magnitude, builder.getInt32(from.infinity));
  result = builder.CreateSelect(is_finite, result, builder.CreateOr(aligned, to.infinity));
  result = builder.CreateSelect(builder.CreateIsNull(magnitude), builder.getInt64(0), result);
  Value* sign = builder.CreateShl(wide(builder.CreateAnd(bits, from.sign())), to.bits - from.bits);
  return builder.CreateBitCast(builder.CreateOr(result, sign), builder.getDoubleTy());
}

// bfloat has float's exponent, so one addition rounds it. Its carry would turn some NaNs into zeros or infinities.
Value* float_to_bfloat(IRBuilderBase& builder, Value* value) {
  Value* bits = bits_of(builder, value);
  Value* half_ulp = builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(bits, 16), 1), builder.getInt32(0x7fff));
  Value* rounded = builder.CreateSelect(builder.CreateFCmpUNO(value, value), builder.getInt32(0x7fc00000),
                                        builder.CreateAdd(bits, half_ulp));
  Value* result = builder.CreateLShr(rounded, 16);
  return builder.CreateBitCast(builder.CreateTrunc(result, builder.getInt16Ty()), builder.getBFloatTy());
}

}  // namespace

Value* soft_extend(IRBuilderBase& builder, Value* value) {
  if (value->getType()->isFloatTy()) return float_to_double(builder, value);
  Value* word = builder.CreateZExt(bits_of(builder, value), builder.getInt32Ty());
  if (value->getType()->isBFloatTy()) return builder.CreateBitCast(builder.CreateShl(word, 16), builder.getFloatTy());
  Value* pair = create_op(builder, Op::Glsl, FixedVectorType::get(builder.getFloatTy(), 2),
                          {builder.getInt32(GLSLstd450UnpackHalf2x16), word});
  return builder.CreateExtractElement(pair, uint64_t{0});
}

// PackHalf2x16 would not do for half: its rounding is unspecified, and is toward zero on AMD's GPUs.
Value* soft_truncate(IRBuilderBase& builder, Value* value, Type* type) {
  if (value->getType()->isFloatTy() && type->isBFloatTy()) return float_to_bfloat(builder, value);
  const Encoding from(value->getType());
  const Encoding to(type);
  const auto number = [&](uint64_t constant) { return builder.getIntN(from.bits, constant); };
  const auto at_most = [&](Value* a, uint64_t b) {
    return builder.CreateBinaryIntrinsic(Intrinsic::umin, a, number(b));
  };
  Value* bits = bits_of(builder, value);
  Value* magnitude = builder.CreateAnd(bits, from.sign() - 1);

  // Lowering the exponent field by `rebias` gives the new type's. Where the result is subnormal the field can only go
  // down to 1, which leaves the implicit bit, and the right shift grows by the difference.
  const uint64_t full_rebias = from.bias - to.bias;
  Value* exponent = builder.CreateLShr(magnitude, from.fraction_bits);
  Value* rebias = at_most(builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, exponent, number(1)), full_rebias);
  Value* rebiased = builder.CreateSub(magnitude, builder.CreateShl(rebias, from.fraction_bits));
  Value* shift =
      at_most(builder.CreateSub(number(from.fraction_bits - to.fraction_bits + full_rebias), rebias), from.bits - 1);

  // Adding just under half a unit, plus the last bit that is kept, rounds ties to even.
  Value* under_half = builder.CreateSub(builder.CreateShl(number(1), builder.CreateSub(shift, number(1))), number(1));
  Value* increment = builder.CreateAdd(under_half, builder.CreateAnd(builder.CreateLShr(rebiased, shift), 1));
  Value* result = at_most(builder.CreateLShr(builder.CreateAdd(rebiased, increment), shift), to.infinity);

  result = builder.CreateSelect(builder.CreateICmpUGT(magnitude, number(from.infinity)), number(to.quiet_nan), result);
  Value* sign = builder.CreateAnd(builder.CreateLShr(bits, from.bits - to.bits), to.sign());
  return builder.CreateBitCast(builder.CreateTrunc(builder.CreateOr(result, sign), builder.getIntNTy(to.bits)), type);
}

}  // namespace ingot::compiler
