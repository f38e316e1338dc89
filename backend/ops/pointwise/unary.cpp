#include "generated/ops/pointwise/unary.h"

#include <ATen/Dispatch.h>
#include <ATen/native/UnaryOps.h>

#include <cmath>

#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

constexpr const char* kFile = "pointwise/unary.metal";

constinit const Functor kRoundToFraction("round", kFile, "RoundToFraction", kFloats);
constinit const Functor kRoundToMultiple("round", kFile, "RoundToMultiple", kFloats);
constinit const Functor kNanToNum("nan_to_num", kFile, "NanToNum", kInexact);

void round_decimals(TensorIteratorBase& iter, int64_t decimals) {
  Elementwise(iter).scalar(std::pow(10.0, std::abs(decimals))).run(decimals < 0 ? kRoundToMultiple : kRoundToFraction);
}

void nan_to_num(TensorIteratorBase& iter, std::optional<double> nan, std::optional<double> high,
                std::optional<double> low) {
  const ScalarType real = c10::toRealValueType(iter.dtype());
  const double largest = AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, real, "nan_to_num", [] {
    return static_cast<double>(std::numeric_limits<scalar_t>::max());
  });
  Elementwise op(iter);
  for (const double value : {nan.value_or(0), high.value_or(largest), low.value_or(-largest)}) {
    op.scalar(ScalarBytes(&value, at::kDouble, real), real);
  }
  op.run(kNanToNum);
}

}  // namespace

INGOT_POINTWISE("abs", abs_stub, "Abs", kNumbers);
INGOT_POINTWISE("acos", acos_stub, "Acos", kInexact);
INGOT_POINTWISE("acosh", acosh_stub, "Acosh", kInexact);
INGOT_POINTWISE("angle", angle_stub, "Angle", kInexact);
INGOT_POINTWISE("asin", asin_stub, "Asin", kInexact);
INGOT_POINTWISE("asinh", asinh_stub, "Asinh", kInexact);
INGOT_POINTWISE("atan", atan_stub, "Atan", kInexact);
INGOT_POINTWISE("atanh", atanh_stub, "Atanh", kInexact);
INGOT_POINTWISE("ceil", ceil_stub, "Ceil", kFloats);
INGOT_POINTWISE("conj_physical", conj_physical_stub, "Conjugate", kAllDTypes);
INGOT_POINTWISE("cos", cos_stub, "Cos", kInexact);
INGOT_POINTWISE("cosh", cosh_stub, "Cosh", kInexact);
INGOT_POINTWISE("erf", erf_stub, "Erf", kFloats);
INGOT_POINTWISE("erfc", erfc_stub, "Erfc", kFloats);
INGOT_POINTWISE("exp", exp_stub, "Exp", kInexact);
INGOT_POINTWISE("exp2", exp2_stub, "Exp2", kInexact);
INGOT_POINTWISE("expm1", expm1_stub, "Expm1", kInexact);
INGOT_POINTWISE("floor", floor_stub, "Floor", kFloats);
INGOT_POINTWISE("frac", frac_stub, "Frac", kFloats);
INGOT_POINTWISE("log", log_stub, "Log", kInexact);
INGOT_POINTWISE("log10", log10_stub, "Log10", kInexact);
INGOT_POINTWISE("log1p", log1p_stub, "Log1p", kInexact);
INGOT_POINTWISE("log2", log2_stub, "Log2", kInexact);
INGOT_POINTWISE("logit", logit_stub, "Logit", kFloats);
INGOT_POINTWISE("neg", neg_stub, "Neg", kNumbers);
INGOT_POINTWISE("reciprocal", reciprocal_stub, "Reciprocal", kInexact);
INGOT_POINTWISE("round", round_stub, "Round", kFloats);
INGOT_POINTWISE("rsqrt", rsqrt_stub, "Rsqrt", kInexact);
INGOT_POINTWISE("sgn", sgn_stub, "Sgn", kComplexes);
INGOT_POINTWISE("sigmoid", sigmoid_stub, "Sigmoid", kInexact);
INGOT_POINTWISE("sign", sign_stub, "Sign", kReals | kBools);
INGOT_POINTWISE("sin", sin_stub, "Sin", kInexact);
INGOT_POINTWISE("sinc", sinc_stub, "Sinc", kInexact);
INGOT_POINTWISE("sinh", sinh_stub, "Sinh", kInexact);
INGOT_POINTWISE("sqrt", sqrt_stub, "Sqrt", kInexact);
INGOT_POINTWISE("tan", tan_stub, "Tan", kInexact);
INGOT_POINTWISE("tanh", tanh_stub, "Tanh", kInexact);
INGOT_POINTWISE("trunc", trunc_stub, "Trunc", kFloats);
INGOT_POINTWISE("frexp", frexp_stub, "Frexp", kFloats);

INGOT_STUB("round", round_decimals_stub, round_decimals);
INGOT_STUB("nan_to_num", nan_to_num_stub, nan_to_num);

}  // namespace ingot
