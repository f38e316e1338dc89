// Passes sums through an epilogue (epilogue.h), and stores those that lie inside the result.
#pragma once

#include "kernels/gemm/addressing.h"
#include "kernels/gemm/fragment.h"

// Stores 16-bit elements at any address, two at a time: each store costs the cache a whole sector.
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

template <typename T, int N>
void store_unaligned(device T* target, Pack<T, N> values) {
  if constexpr (sizeof(T) == 2 && N > 2) {
    store_in_pairs(target, values);
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) target[i] = values.v[i];
  }
}

template <typename Out, typename Epilogue>
struct MatrixWriter {
  device Out* c;
  constant MatmulParams& p;
  Epilogue epilogue;
  uint batch, result;
  uint row_end;

  template <int N>
  auto prefetch(uint row, uint column) const {
    return epilogue.template load<N>(MatrixSite{batch, row, column, p.m, p.n});
  }

  // Up to N adjacent elements of a row.
  template <typename Sum, int N>
  void write(uint row, uint column, Pack<Sum, N> sums) const {
    write(row, column, sums, prefetch<N>(row, column));
  }

  template <typename Sum, int N, typename Inputs>
  void write(uint row, uint column, Pack<Sum, N> sums, Inputs prefetched) const {
    if (row >= row_end || column >= p.n) return;
    epilogue.apply(sums, prefetched);
    device Out* target = element(c, p.c, result, row, column);
#pragma unroll
    for (uint i = 0; i < N; ++i) {
      if (column + i < p.n) target[i] = cast<Out>(sums.v[i]);
    }
  }

  // A tiled kernel's occupancy is too low to hide latency. So away from the edges, all of a fragment's rows are loaded
  // together, and then stored together.
  template <typename Sum, int N, int Rows>
  void write(Fragment<Sum, N, Rows> fragment) const {
    const uint column = fragment.column;
    const bool is_inside = fragment.row + (Rows - 1) * fragment.step < row_end && column + N <= p.n;
    if (!is_inside) return fragment.for_each_rolled([&](uint row, Pack<Sum, N> sums) { write(row, column, sums); });

    epilogue.apply(fragment, batch);
    device Out* target = element(c, p.c, result, fragment.row, column);
    const ulong stride = ulong(fragment.step) * p.c.row;
    Pack<Out, N> values[Rows];
#pragma unroll
    for (uint at = 0; at < Rows * N; ++at) values[at / N].v[at % N] = cast<Out>(fragment.sums[at / N].v[at % N]);
    if (are_aligned<N>(target, stride)) {
#pragma unroll
      for (uint i = 0; i < Rows; ++i) store_pack(target + i * stride, values[i]);
    } else {
#pragma unroll
      for (uint i = 0; i < Rows; ++i) store_unaligned(target + i * stride, values[i]);
    }
  }
};
