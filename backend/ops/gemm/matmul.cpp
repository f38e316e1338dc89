#include "generated/ops/gemm/matmul.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty.h>

#include "backend/engines/gemm/matmul.h"
#include "backend/engines/reduce/reduction.h"
#include "backend/op.h"

namespace ingot {
namespace {

void check_broadcasts(const char* op, const Tensor& addend, const Tensor& out) {
  TORCH_CHECK(at::is_expandable_to(addend.sizes(), out.sizes()), op, ": a tensor of size ", addend.sizes(),
              " cannot be expanded to the product's size ", out.sizes());
}

// Only these ops follow the setting of precision. Factorizations, which share the engine, stay in true float.
void multiply(const char* op, const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& addend = {},
              const Scalar& alpha = 1, const Scalar& beta = 0, Activation activation = Activation::None) {
  matmul(op, out, a, b, addend, alpha, beta, matmul_precision(out.scalar_type()), activation);
}

Tensor inner_product(const char* op, const Tensor& a, const Tensor& b) {
  TORCH_CHECK(a.dim() == 1 && b.dim() == 1, op, ": 1D tensors expected, but got ", a.dim(), "D and ", b.dim(),
              "D tensors");
  // PyTorch's own tests match the space before the colon.
  TORCH_CHECK(a.scalar_type() == b.scalar_type(), op, " : expected both vectors to have same dtype, but found ",
              a.scalar_type(), " and ", b.scalar_type());
  TORCH_CHECK(a.numel() == b.numel(), op, ": inconsistent tensor size, the vectors have ", a.numel(), " and ",
              b.numel(), " elements");
  check_dtype(op, a.scalar_type(), kNumbers);
  Tensor result = at::empty({}, a.options());
  reduce_fused({op, "UnroundedSum", kNumbers}, "Mul", a.resolve_conj().resolve_neg(), b.resolve_conj().resolve_neg(),
               DimSet().set(), result);
  return result;
}

}  // namespace

INGOT_IMPL(mm, out)(const Tensor& self, const Tensor& mat2, const Tensor& out) {
  multiply("mm", out, self, mat2);
}

INGOT_IMPL(bmm, out)(const Tensor& self, const Tensor& mat2, const Tensor& out) {
  multiply("bmm", out, self, mat2);
}

INGOT_IMPL(addmm, out)(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                       const Scalar& alpha, const Tensor& out) {
  check_broadcasts("addmm", self, out);
  multiply("addmm", out, mat1, mat2, self, alpha, beta);
}

INGOT_IMPL(_addmm_activation, out)(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                                   const Scalar& alpha, bool use_gelu, const Tensor& out) {
  check_broadcasts("addmm", self, out);
  check_dtype("_addmm_activation", out.scalar_type(), use_gelu ? kFloats : kReals);
  multiply("addmm", out, mat1, mat2, self, alpha, beta, use_gelu ? Activation::Gelu : Activation::Relu);
}

INGOT_IMPL(baddbmm, out)(const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
                         const Scalar& alpha, const Tensor& out) {
  check_broadcasts("baddbmm", self, out);
  multiply("baddbmm", out, batch1, batch2, self, alpha, beta);
}

INGOT_IMPL(addmv, out)(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta,
                       const Scalar& alpha, const Tensor& out) {
  matmul("addmv", out.unsqueeze(0), vec.unsqueeze(0), mat.t(), self, alpha, beta);
}

INGOT_IMPL(dot)(const Tensor& self, const Tensor& tensor) {
  return inner_product("dot", self, tensor);
}

INGOT_IMPL(vdot)(const Tensor& self, const Tensor& other) {
  return inner_product("vdot", self.conj(), other);
}

INGOT_REUSE("addbmm addbmm_");

}  // namespace ingot
