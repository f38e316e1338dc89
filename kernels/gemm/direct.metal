// Matmul straight from device memory, for devices that are CPUs. There a barrier switches coroutines and threadgroup
// memory is no faster than any other, while a value that all lanes share costs a single load.
#include "kernels/gemm/epilogue.h"

template <uint Terms, typename T, typename Sum, uint Rows, int Columns>
void add_terms(thread Pack<Sum, Columns> (&sums)[Rows], device const T* const thread* left,
               device const T* const thread* right, constant MatmulParams& p, ulong first) {
  Sum factors[Terms][Columns];
#pragma unroll
  for (uint j = 0; j < Columns; ++j) {
#pragma unroll
    for (uint k = 0; k < Terms; ++k) factors[k][j] = cast<Sum>(right[j][(first + k) * p.b.row]);
  }
#pragma unroll
  for (uint i = 0; i < Rows; ++i) {
#pragma unroll
    for (uint k = 0; k < Terms; ++k) {
      const Sum term = cast<Sum>(left[i][(first + k) * p.a.column]);
#pragma unroll
      for (uint j = 0; j < Columns; ++j) sums[i].v[j] += term * factors[k][j];
    }
  }
}

// Each thread sums `Rows` x `Columns` elements. A turn of a loop ends by masking every sum, so it takes `Terms` terms.
template <typename T, typename Out, uint Threads, uint Rows, uint Columns, uint Terms>
kernel void matmul_direct(MATMUL_PARAMETERS) {
  using Sum = opmath_t<T>;
  const Part<Rows, Threads * Columns> part(group, p);
  const uint column = part.column + thread_index * Columns;
  // Those past the edge repeat the last row or column, and are not written.
  device const T *left[Rows], *right[Columns];
#pragma unroll
  for (uint i = 0; i < Rows; ++i) left[i] = element(a, p.a, part.batch, min(part.row + i, p.m - 1), 0);
#pragma unroll
  for (uint j = 0; j < Columns; ++j) right[j] = element(b, p.b, part.batch, 0, min(column + j, p.n - 1));

  Pack<Sum, Columns> sums[Rows] = {};
  uint k = part.k_begin;
  for (; part.k_end - k >= Terms; k += Terms) add_terms<Terms>(sums, left, right, p, k);
  for (; k < part.k_end; ++k) add_terms<1>(sums, left, right, p, k);

  const Epilogue<T, Out> epilogue{c, addend, p, alpha, beta, part.batch, part.result};
#pragma unroll
  for (uint i = 0; i < Rows; ++i) epilogue.write(part.row + i, column, sums[i]);
}
