// What the matmul kernels share: their parameters, and which part of the product a threadgroup owns.
#pragma once

#include "kernels/common/numeric.h"
#include "kernels/gemm/params.h"

// One threadgroup's part. Axis x of the grid counts tiles, and axis y matrices and their splits.
template <uint Rows, uint Columns>
struct Part {
  uint row, column;
  uint batch, result;
  uint k_begin, k_end;

  Part(uint2 group, constant MatmulParams& p) {
    // Going down bands of 8 tiles, rather than along rows, lets concurrent groups share their operands in the cache.
    constexpr uint kBand = 8;
    const uint band_tiles = kBand * ceil_div(p.n, Columns);
    const uint first = group.x / band_tiles * kBand;
    const uint height = min(kBand, ceil_div(p.m, Rows) - first);
    row = (first + group.x % band_tiles % height) * Rows;
    column = group.x % band_tiles / height * Columns;
    result = group.y;
    batch = group.y / p.splits;
    k_begin = group.y % p.splits * p.k_per_split;
    k_end = min(p.k, k_begin + p.k_per_split);
  }
};

template <typename Pointer>
Pointer element(Pointer matrices, constant MatrixStrides& strides, uint batch, uint row, uint column) {
  return matrices + (batch * strides.batch + ulong(row) * strides.row + ulong(column) * strides.column);
}

#define MATMUL_PARAMETERS                                                                                  \
  device Out *c, device const T *a, device const T *b, device const T *addend, constant MatmulParams &p,   \
      constant opmath_t<T>&alpha, constant opmath_t<T>&beta, uint2 group [[threadgroup_position_in_grid]], \
      uint thread_index [[thread_index_in_threadgroup]]
