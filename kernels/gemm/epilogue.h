// Writes alpha * sums + beta * addend.
#pragma once

#include "kernels/gemm/common.h"
#include "kernels/gemm/runs.h"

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

template <typename T, int N>
void store_unaligned(device T* target, Pack<T, N> values) {
  if constexpr (sizeof(T) == 2 && N > 2) {
    store_in_pairs(target, values);
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) target[i] = values.v[i];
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

  // Past the edge it repeats the last row or column.
  template <int N>
  Pack<T, N> read_addend(uint row, uint column) const {
    Pack<T, N> terms = {};
    if (!addend) return terms;
#pragma unroll
    for (uint i = 0; i < N; ++i)
      terms.v[i] = *element(addend, p.addend, batch, min(row, p.m - 1), min(column + i, p.n - 1));
    return terms;
  }

  // Up to N adjacent elements of a row.
  template <int N>
  void write(uint row, uint column, Pack<Sum, N> sums) const {
    write(row, column, sums, read_addend<N>(row, column));
  }

  template <int N>
  void write(uint row, uint column, Pack<Sum, N> sums, Pack<T, N> terms) const {
    if (row >= p.m || column >= p.n) return;
    if (alpha != cast<Sum>(1)) scale(sums);
    if (addend) add(sums, terms);
    device Out* target = place(row, column);
#pragma unroll
    for (uint i = 0; i < N; ++i) {
      if (column + i < p.n) target[i] = cast<Out>(sums.v[i]);
    }
  }

  // Few threads run beside one that holds a tile, so nothing hides its waits. Away from the edges, all the runs
  // therefore take each stage together.
  template <int N, int Count>
  void write(Runs<Sum, N, Count> runs) const {
    const uint column = runs.column;
    device const T* terms = element(addend, p.addend, batch, runs.row, column);
    const bool is_inside = runs.row + (Count - 1) * runs.step < p.m && column + N <= p.n;
    if (!is_inside) return runs.for_each_in_turn([&](uint row, Pack<Sum, N> sums) { write(row, column, sums); });

    if (alpha != cast<Sum>(1)) {
#pragma unroll
      for (uint i = 0; i < Count; ++i) scale(runs.sums[i]);
    }
    if (addend) add_all(runs, terms);

    device Out* target = place(runs.row, column);
    const ulong stride = ulong(runs.step) * p.c.row;
    Pack<Out, N> values[Count];
#pragma unroll
    for (uint at = 0; at < Count * N; ++at) values[at / N].v[at % N] = cast<Out>(runs.sums[at / N].v[at % N]);
    if (are_packs<N>(target, stride)) {
#pragma unroll
      for (uint i = 0; i < Count; ++i) store_pack(target + i * stride, values[i]);
    } else {
#pragma unroll
      for (uint i = 0; i < Count; ++i) store_unaligned(target + i * stride, values[i]);
    }
  }

 private:
  device Out* place(uint row, uint column) const { return element(c, p.c, result, row, column); }

  template <int N, typename Element>
  static bool are_packs(device const Element* first, ulong stride) {
    return (ulong(first) | stride * sizeof(Element)) % alignof(Pack<Element, N>) == 0;
  }

  template <int N>
  void scale(thread Pack<Sum, N>& sums) const {
#pragma unroll
    for (int i = 0; i < N; ++i) sums.v[i] = alpha * sums.v[i];
  }

  template <int N>
  void add(thread Pack<Sum, N>& sums, Pack<T, N> terms) const {
#pragma unroll
    for (int i = 0; i < N; ++i) sums.v[i] += beta * cast<Sum>(terms.v[i]);
  }

  template <int N, int Count>
  void add_all(thread Runs<Sum, N, Count>& runs, device const T* first) const {
    const ulong stride = ulong(runs.step) * p.addend.row;
    if (p.addend.column == 1 && are_packs<N>(first, stride)) {
#pragma unroll
      for (uint i = 0; i < Count; ++i) add(runs.sums[i], load_pack<N>(first + i * stride));
    } else {
#pragma unroll
      for (uint i = 0; i < Count; ++i) {
        Pack<T, N> terms;
#pragma unroll
        for (uint j = 0; j < N; ++j) terms.v[j] = first[i * stride + ulong(j) * p.addend.column];
        add(runs.sums[i], terms);
      }
    }
  }
};
