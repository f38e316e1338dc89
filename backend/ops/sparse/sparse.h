// The sparse ops that are Ingot's own. They take every sparse layout.
#pragma once

#include "backend/aten.h"

namespace ingot::sparse {

// Any sparse tensor as COO.
inline Tensor to_coo(const Tensor& tensor) {
  return tensor.is_sparse() ? tensor : tensor.to_sparse(std::optional<at::Layout>(), std::nullopt, std::nullopt);
}

// entries.cpp
Tensor coalesce(const Tensor& self);
Tensor& add(const Tensor& self, const Tensor& other, const Scalar& alpha, Tensor& out);
Tensor& multiply(const Tensor& self, const Tensor& other, Tensor& out);
Tensor mask(const Tensor& self, const Tensor& mask);

// products.cpp
Tensor& addmm_out(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta, const Scalar& alpha,
                  Tensor& out);
Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta, const Scalar& alpha);
Tensor& addmm_(Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta, const Scalar& alpha);
Tensor& addmv_out(const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& beta, const Scalar& alpha,
                  Tensor& out);
Tensor sampled_addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                     const Scalar& alpha);

// Gives `out`, of any layout, the values of `result`.
Tensor& assign(const char* op, Tensor& out, const Tensor& result);

}  // namespace ingot::sparse
