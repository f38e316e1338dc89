// Arithmetic on two or more tensors.
#include "generated/ops/pointwise/binary.h"

#include <ATen/native/BinaryOps.h>
#include <ATen/native/Lerp.h>
#include <ATen/native/PointwiseOps.h>
#include <ATen/native/Pow.h>
#include <ATen/native/TensorFactories.h>

#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

constexpr const char* kFile = "pointwise/binary.metal";

constinit const Functor kAdd("add", kFile, "Add", kAllDTypes, HostOperands::Precise);
constinit const Functor kAddScaled("add", kFile, "AddScaled", kAllDTypes, HostOperands::Precise);
constinit const Functor kDivTrunc("div", kFile, "DivTrunc", kReals, HostOperands::Precise);
constinit const Functor kDivFloor("floor_divide", kFile, "DivFloor", kReals, HostOperands::Precise);
constinit const Functor kFmod("fmod", kFile, "Fmod", kReals);
constinit const Functor kRemainder("remainder", kFile, "Remainder", kReals);

void add_scaled(TensorIteratorBase& iter, const Scalar& alpha) {
  if (alpha.isIntegral(false) && alpha.equal(1)) return Elementwise(iter).run(kAdd);
  Elementwise(iter).scalar(alpha).run(kAddScaled);
}

// Integers report a division by zero.
template <const Functor& Division>
void divide(TensorIteratorBase& iter) {
  Elementwise op(iter);
  if (kIntegers.contains(iter.common_dtype())) op.errors();
  op.run(Division);
}

void pow_scalar(TensorIteratorBase& iter, const Scalar& exponent) {
  struct Shortcut {
    double exponent;
    Functor functor;
  };
  static constinit const std::array<Shortcut, 6> shortcuts{{
      {2, {"pow", kFile, "Square", kNumbers}},
      {3, {"pow", kFile, "Cube", kNumbers}},
      {0.5, {"pow", "pointwise/unary.metal", "Sqrt", kInexact}},
      {-0.5, {"pow", "pointwise/unary.metal", "Rsqrt", kInexact}},
      {-1, {"pow", "pointwise/unary.metal", "Reciprocal", kInexact}},
      {-2, {"pow", kFile, "InverseSquare", kInexact}},
  }};
  static constinit const Functor general("pow", kFile, "Pow", kNumbers);

  Elementwise op(iter);
  for (const Shortcut& shortcut : shortcuts) {
    if (exponent.toComplexDouble() == shortcut.exponent) return op.run(shortcut.functor);
  }
  op.rounded_scalar(exponent).run(general);
}

}  // namespace

INGOT_IMPL(add, out)(const Tensor& /*self*/, const Tensor& /*other*/, const Scalar& alpha, const Tensor& /*out*/) {
  add_scaled(*this, alpha);
}

INGOT_STUB("sub rsub", add_stub, add_scaled);
INGOT_STUB("div", div_trunc_stub, divide<kDivTrunc>);
INGOT_STUB("div floor_divide", div_floor_stub, divide<kDivFloor>);
INGOT_STUB("fmod", fmod_stub, divide<kFmod>);
INGOT_STUB("remainder", remainder_stub, divide<kRemainder>);
INGOT_STUB("pow", pow_tensor_scalar_stub, pow_scalar);

INGOT_POINTWISE("mul", mul_stub, "Mul", kAllDTypes, HostOperands::Precise);
INGOT_POINTWISE("div", div_true_stub, "Div", kInexact, HostOperands::Precise);
INGOT_POINTWISE("atan2", atan2_stub, "Atan2", kFloats);
INGOT_POINTWISE("copysign", copysign_stub, "Copysign", kFloats);
INGOT_POINTWISE("hypot", hypot_stub, "Hypot", kFloats);
INGOT_POINTWISE("gcd", gcd_stub, "Gcd", kIntegers);
INGOT_POINTWISE("lcm", lcm_stub, "Lcm", kIntegers);
INGOT_POINTWISE("heaviside", heaviside_stub, "Heaviside", kReals | kBools);
INGOT_POINTWISE("logaddexp", logaddexp_stub, "LogAddExp", kInexact);
INGOT_POINTWISE("logaddexp2", logaddexp2_stub, "LogAddExp2", kFloats);
INGOT_POINTWISE("xlogy", xlogy_stub, "XLogY", kFloats);
INGOT_POINTWISE("special_xlog1py", xlog1py_stub, "XLog1pY", kFloats);
INGOT_POINTWISE("addcmul", addcmul_stub, "AddCMul", kNumbers, HostOperands::Precise);
INGOT_POINTWISE("addcdiv", addcdiv_stub, "AddCDiv", kInexact);
INGOT_POINTWISE("lerp", lerp_kernel_scalar_weight, "Lerp", kInexact);
INGOT_POINTWISE("lerp", lerp_kernel_tensor_weight, "Lerp", kInexact);
INGOT_POINTWISE("pow", pow_tensor_tensor_stub, "Pow", kNumbers);
INGOT_POINTWISE("complex", complex_stub, "MakeComplex", kFloats);
INGOT_POINTWISE("polar", polar_stub, "Polar", kFloats);

}  // namespace ingot
