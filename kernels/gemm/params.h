// c = epilogue(a x b), for each matrix of a batch. `a` is m x k and `b` is k x n.
#pragma once

#include "kernels/common/shared.h"

namespace ingot {

// In elements. One of the two strides of `a` and of `b` is 1, as is the column stride of `c`.
struct MatrixStrides {
  uint64_t batch;
  uint32_t row;
  uint32_t column;
};

struct MatmulParams {
  MatrixStrides c;
  uint32_t m, n, k;
  // Split-K: each of `splits` threadgroups sums `k_per_split` of k, and writes a matrix of its own to `c`.
  uint32_t splits;
  uint32_t k_per_split;
};

// Of ScaledAddend (addend.h).
template <typename Sum>
struct AddendParams {
  MatrixStrides strides;
  Sum alpha, beta;
};

}  // namespace ingot
