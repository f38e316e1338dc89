// Products of 8-bit floats, with a scale for each tensor or for each row and column. The operands are first widened to
// bfloat16, which is exact.
#include "generated/ops/gemm/scaled_matmul.h"

#include "backend/engines/gemm/matmul.h"
#include "backend/launch/checks.h"
#include "backend/op.h"

namespace ingot {
namespace {

constexpr const char* kOp = "_scaled_mm";
constexpr DTypes kFloat8s{at::kFloat8_e4m3fn, at::kFloat8_e5m2, at::kFloat8_e4m3fnuz, at::kFloat8_e5m2fnuz};

Tensor checked_scale(const char* name, const Tensor& scale, IntArrayRef sizes) {
  TORCH_CHECK_NOT_IMPLEMENTED(scale.scalar_type() == at::kFloat && (scale.numel() == 1 || scale.sizes() == sizes), kOp,
                              ": ", name, " must be one float32, or float32 of shape ", sizes, ", but it is ",
                              scale.scalar_type(), " of shape ", scale.sizes(), ". Block scales are not supported");
  return scale.numel() == 1 ? scale.reshape({1, 1}) : scale;
}

}  // namespace

INGOT_IMPL(_scaled_mm, out)
(const Tensor& self, const Tensor& mat2, const Tensor& scale_a, const Tensor& scale_b,
 const std::optional<Tensor>& bias, const std::optional<Tensor>& scale_result, std::optional<ScalarType> out_dtype,
 bool /*use_fast_accum*/, Tensor& out) {
  check_dtype(kOp, self.scalar_type(), kFloat8s);
  check_dtype(kOp, mat2.scalar_type(), kFloat8s);
  TORCH_CHECK(self.dim() == 2 && mat2.dim() == 2 && self.size(1) == mat2.size(0), kOp,
              ": expected matrices [m, k] and [k, n], but got ", self.sizes(), " and ", mat2.sizes());
  const int64_t m = self.size(0);
  const int64_t n = mat2.size(1);
  TORCH_CHECK(!bias || bias->numel() == n, kOp, ": the bias must have ", n, " elements, but it has ", bias->numel());
  const Tensor row_scales = checked_scale("scale_a", scale_a, {m, 1});
  const Tensor column_scales = checked_scale("scale_b", scale_b, {1, n});
  const Tensor result_scale = scale_result ? checked_scale("scale_result", *scale_result, {1}) : Tensor();
  prepare_result(kOp, out, {m, n}, out_dtype.value_or(out.scalar_type()));

  const Tensor sums = unrounded_product(kOp, self.to(at::kBFloat16), mat2.to(at::kBFloat16), 1);
  sums.mul_(row_scales).mul_(column_scales);
  if (bias) sums.add_(bias->reshape({n}));
  if (result_scale.defined() && kFloat8s.contains(out.scalar_type())) sums.div_(result_scale);
  return out.copy_(sums);
}

INGOT_IMPL(_scaled_mm)
(const Tensor& self, const Tensor& mat2, const Tensor& scale_a, const Tensor& scale_b,
 const std::optional<Tensor>& bias, const std::optional<Tensor>& scale_result, std::optional<ScalarType> out_dtype,
 bool use_fast_accum) {
  Tensor out = at::empty({0}, self.options().dtype(out_dtype.value_or(self.scalar_type())));
  return op__scaled_mm_out::impl(self, mat2, scale_a, scale_b, bias, scale_result, out_dtype, use_fast_accum, out);
}

}  // namespace ingot
