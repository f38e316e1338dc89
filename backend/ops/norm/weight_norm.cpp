#include "generated/ops/norm/weight_norm.h"

#include <ATen/OpMathType.h>

#include "backend/launch/checks.h"
#include "backend/launch/rows.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kForward("norm/weight_norm.metal", "weight_norm");
const KernelTemplate kBackward("norm/weight_norm.metal", "weight_norm_backward");

constexpr const char* kOp = "weight_norm";

// A row is everything at one index of `dim`.
RowShape rows_of(const Tensor& v, const Tensor& g, int64_t dim) {
  check_dtype(kOp, v.scalar_type(), kFloats);
  check_scalar_type(kOp, "g", g, v.scalar_type());
  TORCH_CHECK(v.dim() > 0 && (dim == 0 || dim == v.dim() - 1), kOp,
              ": fused kernels can only be applied for first or last dim");
  const int64_t rows = v.size(dim);
  TORCH_CHECK(g.numel() == rows, kOp, ": expected g to have ", rows, " elements, but got ", g.sizes());
  const int64_t length = rows > 0 ? v.numel() / rows : 0;
  return dim == 0 ? RowShape{rows, length, 1} : RowShape{1, length, rows};
}

}  // namespace

INGOT_IMPL(_weight_norm_interface)(const Tensor& v, const Tensor& g, int64_t dim) {
  const RowShape shape = rows_of(v, g, dim);
  Tensor w = at::empty(v.sizes(), v.options());
  Tensor norms = at::empty(g.sizes(), g.options().dtype(at::toOpMathType(g.scalar_type())));
  if (v.numel() == 0) return {std::move(w), norms.zero_()};
  const Dense input = reads_dense(v);
  const RowLaunch rows = plan_rows(shape, pack_width({input.tensor()}));
  launch(kForward(v.scalar_type(), rows.width, shape.index_type()), rows.grid, input, reads_dense(g), writes(w),
         writes(norms), rows.params);
  return {std::move(w), std::move(norms)};
}

INGOT_IMPL(_weight_norm_interface_backward)
(const Tensor& grad_w, const Tensor& saved_v, const Tensor& saved_g, const Tensor& saved_norms, int64_t dim) {
  const RowShape shape = rows_of(saved_v, saved_g, dim);
  const ScalarType dtype = saved_v.scalar_type();
  check_scalar_type(kOp, "the gradient", grad_w, dtype);
  check_scalar_type(kOp, "the norms", saved_norms, at::toOpMathType(dtype));
  TORCH_CHECK(grad_w.sizes() == saved_v.sizes() && saved_norms.numel() == saved_g.numel(), kOp,
              ": the gradient must have the shape of v, and the norms that of g");
  Tensor grad_v = at::empty(saved_v.sizes(), saved_v.options());
  Tensor grad_g = at::empty(saved_g.sizes(), saved_g.options());
  if (grad_v.numel() == 0) return {std::move(grad_v), grad_g.zero_()};
  const Dense grad = reads_dense(grad_w);
  const Dense v = reads_dense(saved_v);
  const RowLaunch rows = plan_rows(shape, pack_width({grad.tensor(), v.tensor()}));
  launch(kBackward(dtype, rows.width, shape.index_type()), rows.grid, grad, v, reads_dense(saved_g),
         reads_dense(saved_norms), writes(grad_v), writes(grad_g), rows.params);
  return {std::move(grad_v), std::move(grad_g)};
}

}  // namespace ingot
