// The engine behind convolution, its transpose and their gradients, which are three products of the same tensors.
#pragma once

#include "backend/aten.h"

namespace ingot {

// A convolution of x by w into y, with 1 to 3 spatial axes. The shapes have been checked, and none is empty. Operands
// have any strides. Results are new tensors, contiguous or with their channels last. A bias may be undefined.
struct Convolution {
  IntArrayRef stride, padding, dilation;
  int64_t groups;

  void forward(const Tensor& y, const Tensor& x, const Tensor& w, const Tensor& bias) const;
  void transpose(const Tensor& x, const Tensor& y, const Tensor& w, const Tensor& bias) const;
  void weight_gradient(const Tensor& w, const Tensor& x, const Tensor& y) const;
};

}  // namespace ingot
