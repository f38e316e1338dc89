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

// In a grouped product, offsets on the device cut either the rows of `a` and `c`, which then have one matrix of `b` for
// each group, or k, for one matrix of `c` each.
struct GroupParams {
  uint32_t groups, m, k;
  uint32_t tile_rows;
  uint32_t cuts_k;
};

// One row of its tiles. Those that the offsets leave unused are all zeros.
struct GroupRows {
  uint32_t matrix;
  uint32_t row, row_end;
  uint32_t k_begin, k_end;
};

// Of ScaledAddend (addend.h).
template <typename Sum>
struct AddendParams {
  MatrixStrides strides;
  Sum alpha, beta;
};

}  // namespace ingot
