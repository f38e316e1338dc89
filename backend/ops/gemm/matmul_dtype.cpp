// The `out_dtype` overloads, with which a product of halves keeps its float sums.
#include "generated/ops/gemm/matmul_dtype.h"

#include "backend/engines/gemm/matmul.h"
#include "backend/launch/checks.h"
#include "backend/op.h"

namespace ingot {
namespace {

Tensor product(const char* op, int64_t dims, const Tensor& a, const Tensor& b, ScalarType out_dtype,
               const Tensor& addend = {}, const Scalar& beta = 0, const Scalar& alpha = 1) {
  TORCH_CHECK(a.dim() == dims && b.dim() == dims, op, ": expected ", dims, "D tensors, but got ", a.dim(), "D and ",
              b.dim(), "D ones");
  TORCH_CHECK(a.size(-1) == b.size(-2) && (dims == 2 || a.size(0) == b.size(0)), op, ": shapes ", a.sizes(), " and ",
              b.sizes(), " cannot be multiplied");
  const ScalarType dtype = a.scalar_type();
  TORCH_CHECK(out_dtype == dtype || (out_dtype == at::kFloat && (dtype == at::kHalf || dtype == at::kBFloat16)), op,
              ": out_dtype must be the inputs' dtype, or float for half and bfloat16 inputs, but got ", out_dtype,
              " for ", dtype);
  TORCH_CHECK(!addend.defined() || addend.scalar_type() == dtype || addend.scalar_type() == out_dtype, op,
              ": the addend must have the inputs' dtype or out_dtype, but got ", addend.scalar_type());
  const Tensor sums = unrounded_product(op, a, b, alpha);
  if (addend.defined()) {
    const Tensor terms = addend.expand_as(sums);
    if (!beta.equal(0)) sums.add_(terms, beta);
  }
  return sums.to(out_dtype);
}

Tensor& store(const char* op, const Tensor& result, Tensor& out) {
  return prepare_result(op, out, result.sizes(), result.scalar_type()).copy_(result);
}

}  // namespace

INGOT_IMPL(mm, dtype)(const Tensor& self, const Tensor& mat2, ScalarType out_dtype) {
  return product("mm", 2, self, mat2, out_dtype);
}

INGOT_IMPL(mm, dtype_out)(const Tensor& self, const Tensor& mat2, ScalarType out_dtype, Tensor& out) {
  return store("mm", product("mm", 2, self, mat2, out_dtype), out);
}

INGOT_IMPL(bmm, dtype)(const Tensor& self, const Tensor& mat2, ScalarType out_dtype) {
  return product("bmm", 3, self, mat2, out_dtype);
}

INGOT_IMPL(bmm, dtype_out)(const Tensor& self, const Tensor& mat2, ScalarType out_dtype, Tensor& out) {
  return store("bmm", product("bmm", 3, self, mat2, out_dtype), out);
}

INGOT_IMPL(addmm, dtype)(const Tensor& self, const Tensor& mat1, const Tensor& mat2, ScalarType out_dtype,
                         const Scalar& beta, const Scalar& alpha) {
  return product("addmm", 2, mat1, mat2, out_dtype, self, beta, alpha);
}

INGOT_IMPL(addmm, dtype_out)(const Tensor& self, const Tensor& mat1, const Tensor& mat2, ScalarType out_dtype,
                             const Scalar& beta, const Scalar& alpha, Tensor& out) {
  return store("addmm", product("addmm", 2, mat1, mat2, out_dtype, self, beta, alpha), out);
}

INGOT_IMPL(baddbmm, dtype)(const Tensor& self, const Tensor& batch1, const Tensor& batch2, ScalarType out_dtype,
                           const Scalar& beta, const Scalar& alpha) {
  return product("baddbmm", 3, batch1, batch2, out_dtype, self, beta, alpha);
}

INGOT_IMPL(baddbmm, dtype_out)(const Tensor& self, const Tensor& batch1, const Tensor& batch2, ScalarType out_dtype,
                               const Scalar& beta, const Scalar& alpha, Tensor& out) {
  return store("baddbmm", product("baddbmm", 3, batch1, batch2, out_dtype, self, beta, alpha), out);
}

}  // namespace ingot
