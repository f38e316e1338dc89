// The engine behind every matrix product.
#pragma once

#include "backend/engines/gemm/precision.h"

namespace ingot {

// A functor of kernels/functors/activation.h, for a kernel's epilogue.
enum class Activation : uint8_t { None, Relu, Gelu };

// out = activation(alpha * (a x b) + beta * addend), for matrices or for batches of them. The shapes have been checked.
// The addend may be undefined, broadcasts, and is not read when beta is 0.
void matmul(const char* op, const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& addend = {},
            const Scalar& alpha = 1, const Scalar& beta = 0, Precision precision = Precision::Highest,
            Activation activation = Activation::None);

// The same for int8 operands, whose sums, addend and result are int32.
void int8_matmul(const char* op, const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& addend = {},
                 const Scalar& alpha = 1, const Scalar& beta = 0);

// Groups that end at `offsets`, which are int32. With a 3-d `b` they cut the rows of `a` and `out`, and rows past the
// last are zeros. Otherwise they cut k, and `out` is 3-d. It is row-major.
void grouped_matmul(const char* op, const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& offsets);

// alpha * (a x b) in the dtype that it is summed in: float, for halves. The shapes have been checked.
Tensor unrounded_product(const char* op, const Tensor& a, const Tensor& b, const Scalar& alpha);

// c -= a x b, for blocks that may interleave in one storage. The caller knows that c shares no element with a or b.
void subtract_product(const Tensor& c, const Tensor& a, const Tensor& b);

}  // namespace ingot
