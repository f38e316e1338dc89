// What the matmul kernels share: which part of the product a threadgroup owns, and how results are written.
#pragma once

#include "kernels/common/numeric.h"
#include "kernels/matmul/params.h"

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

// For 16-bit elements at any address. Each store passes a whole sector to the cache, however little of it is written.
template <typename T, int N>
void store_in_pairs(device T* target, Pack<T, N> values) {
  const uint odd = ulong(target) / 2 % 2;
  const auto words = as_type<Pack<uint, N / 2>>(values);
  device uint* pairs = (device uint*)(target + odd);
#pragma unroll
  for (int i = 0; i + 1 < N / 2; ++i) pairs[i] = odd ? words.v[i] >> 16 | words.v[i + 1] << 16 : words.v[i];
  if (odd) {
    target[0] = values.v[0];
    target[N - 1] = values.v[N - 1];
  } else {
    pairs[N / 2 - 1] = words.v[N / 2 - 1];
  }
}

template <typename T, typename Out>
struct Epilogue {
  using Sum = opmath_t<T>;

  device Out* c;
  device const T* addend;  // null when beta is 0
  constant MatmulParams& p;
  Sum alpha, beta;
  uint batch, result;

  // Up to N adjacent elements of a row; `column` is a multiple of N.
  template <int N>
  void write(uint row, uint column, Pack<Sum, N> sums) const {
    if (row >= p.m || column >= p.n) return;
    if (alpha != cast<Sum>(1)) {
#pragma unroll
      for (int i = 0; i < N; ++i) sums.v[i] = alpha * sums.v[i];
    }
    if (addend) {
      const Pack<T, N> terms = read_addend<N>(row, column);
#pragma unroll
      for (int i = 0; i < N; ++i) sums.v[i] += beta * cast<Sum>(terms.v[i]);
    }
    Pack<Out, N> values;
#pragma unroll
    for (int i = 0; i < N; ++i) values.v[i] = cast<Out>(sums.v[i]);
    device Out* target = c + (result * p.c.batch + ulong(row) * p.c.row + column);
    if (column + N <= p.n && ulong(target) % alignof(Pack<Out, N>) == 0) return store_pack(target, values);
    if constexpr (sizeof(Out) == 2 && N > 2) {
      if (column + N <= p.n) return store_in_pairs(target, values);
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (column + i < p.n) target[i] = values.v[i];
    }
  }

  template <int N>
  Pack<T, N> read_addend(uint row, uint column) const {
    device const T* first = element(addend, p.addend, batch, row, column);
    if (p.addend.column == 1 && column + N <= p.n && ulong(first) % alignof(Pack<T, N>) == 0)
      return load_pack<N>(first);
    Pack<T, N> terms;
#pragma unroll
    for (uint i = 0; i < N; ++i) terms.v[i] = first[ulong(min(i, p.n - 1 - column)) * p.addend.column];
    return terms;
  }
};

#define MATMUL_PARAMETERS                                                                                  \
  device Out *c, device const T *a, device const T *b, device const T *addend, constant MatmulParams &p,   \
      constant opmath_t<T>&alpha, constant opmath_t<T>&beta, uint2 group [[threadgroup_position_in_grid]], \
      uint thread_index [[thread_index_in_threadgroup]]
