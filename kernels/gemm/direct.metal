// Matmul straight from device memory, for devices that are CPUs. There a barrier switches coroutines and threadgroup
// memory is no faster than any other, while a value that all lanes share costs a single load.
#include "kernels/gemm/common.h"

template <uint BK, typename Sum, uint TM, int TN, typename A, typename B>
void multiply_add(thread Pack<Sum, TN> (&sums)[TM], thread const A& a, thread const typename A::Position* rows,
                  thread const B& b, thread const typename B::Position* columns, ulong first_k) {
  Sum right[BK][TN];
#pragma unroll
  for (uint j = 0; j < TN; ++j) {
#pragma unroll
    for (uint k = 0; k < BK; ++k) right[k][j] = cast<Sum>(b.load(columns[j], first_k + k, 0));
  }
#pragma unroll
  for (uint i = 0; i < TM; ++i) {
#pragma unroll
    for (uint k = 0; k < BK; ++k) {
      const Sum left = cast<Sum>(a.load(rows[i], 0, first_k + k));
#pragma unroll
      for (uint j = 0; j < TN; ++j) sums[i].v[j] += left * right[k][j];
    }
  }
}

// Each thread sums all BM rows of its own columns. Lavapipe masks every sum at the end of each iteration, so the main
// loop is unrolled by BK.
template <typename Out, typename A, typename B, typename Epilogue, bool Grouped, uint BM, uint BN, uint Threads,
          uint BK>
kernel void matmul_direct(MATMUL_PARAMETERS) {
  using Sum = opmath_t<typename A::Element>;
  constexpr uint kTN = BN / Threads;
  const WorkTile<BM, BN, Grouped> tile(group, p, group_rows);
  if (tile.is_unused()) return;
  const A a(a_data, a_params, tile.batch);
  const B b(b_data, b_params, tile.batch);
  const uint column = tile.column + thread_index * kTN;
  // Those past the edge repeat the last row or column, and are not written.
  typename A::Position rows[BM];
  typename B::Position columns[kTN];
#pragma unroll
  for (uint i = 0; i < BM; ++i) rows[i] = a.at(min(tile.row + i, p.m - 1), 0);
#pragma unroll
  for (uint j = 0; j < kTN; ++j) columns[j] = b.at(0, min(column + j, p.n - 1));

  Pack<Sum, kTN> sums[BM] = {};
  uint k = tile.k_begin;
  for (; tile.k_end - k >= BK; k += BK) multiply_add<BK>(sums, a, rows, b, columns, k);
  for (; k < tile.k_end; ++k) multiply_add<1>(sums, a, rows, b, columns, k);

  const MatrixWriter<Out, Epilogue> writer{c,          p,           {epilogue_data, epilogue_params},
                                           tile.batch, tile.result, tile.row_end};
#pragma unroll
  for (uint i = 0; i < BM; ++i) writer.write(tile.row + i, column, sums[i]);
}
