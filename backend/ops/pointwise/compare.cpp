// Comparisons, and ops that choose among values.
#include "generated/ops/pointwise/compare.h"

#include <ATen/native/BinaryOps.h>
#include <ATen/native/TensorCompare.h>
#include <ATen/native/UnaryOps.h>

#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

constexpr const char* kFile = "pointwise/compare.metal";

constinit const Functor kWhere("where", kFile, "Where", kAllDTypes);

void where(TensorIterator& iter) {
  Elementwise(iter, iter.dtype()).keep_dtype(0).run(kWhere);
}

}  // namespace

INGOT_REUSE("isnan");
INGOT_STUB("where", where_kernel, where);

INGOT_POINTWISE("eq", eq_stub, "Equal", kAllDTypes);
INGOT_POINTWISE("ne", ne_stub, "NotEqual", kAllDTypes);
INGOT_POINTWISE("lt", lt_stub, "Less", kReals | kBools);
INGOT_POINTWISE("le", le_stub, "LessEqual", kReals | kBools);
INGOT_POINTWISE("gt", gt_stub, "Greater", kReals | kBools);
INGOT_POINTWISE("ge", ge_stub, "GreaterEqual", kReals | kBools);
INGOT_POINTWISE("logical_and", logical_and_stub, "LogicalAnd", kAllDTypes);
INGOT_POINTWISE("logical_or", logical_or_stub, "LogicalOr", kAllDTypes);
INGOT_POINTWISE("logical_xor", logical_xor_stub, "LogicalXor", kAllDTypes);
INGOT_POINTWISE("logical_not", logical_not_stub, "LogicalNot", kAllDTypes);
INGOT_POINTWISE("isposinf", isposinf_stub, "IsPositiveInfinity", kFloats);
INGOT_POINTWISE("isneginf", isneginf_stub, "IsNegativeInfinity", kFloats);
INGOT_POINTWISE("maximum", maximum_stub, "Maximum", kReals | kBools);
INGOT_POINTWISE("minimum", minimum_stub, "Minimum", kReals | kBools);
INGOT_POINTWISE("fmax", fmax_stub, "MaximumOfNumbers", kReals | kBools);
INGOT_POINTWISE("fmin", fmin_stub, "MinimumOfNumbers", kReals | kBools);
INGOT_POINTWISE("clamp", clamp_stub, "Clamp", kReals | kBools);
INGOT_POINTWISE("clamp", clamp_scalar_stub, "Clamp", kReals | kBools);
INGOT_POINTWISE("clamp_min", clamp_min_scalar_stub, "Maximum", kReals | kBools);
INGOT_POINTWISE("clamp_max", clamp_max_scalar_stub, "Minimum", kReals | kBools);
INGOT_POINTWISE("signbit", signbit_stub, "SignBit", kReals);

INGOT_IMPL(equal)(const Tensor& self, const Tensor& other) {
  return self.sizes() == other.sizes() && (self.numel() == 0 || self.eq(other).all().item<bool>());
}

}  // namespace ingot
