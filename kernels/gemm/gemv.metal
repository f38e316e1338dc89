// GEMV, and matmul where `a` has only a few rows, as in decoding. It is bound by reading `b`, once and `Width` elements
// at a time, while `a` stays in the cache. The epilogue's inputs are prefetched, so that their latency overlaps that.
#include "kernels/common/read_ahead.h"
#include "kernels/common/team.h"
#include "kernels/gemm/common.h"
#include "kernels/gemm/geometry.h"

// For a column-major `b`. At most a simdgroup of threads shares TN columns. `AWidth` is `Width` or 1.
template <typename Out, typename A, typename B, typename Epilogue, bool Grouped, uint BM, uint BN, uint Threads,
          uint Width, uint AWidth, uint TN>
kernel void gemv_column_major(MATMUL_PARAMETERS) {
  using Sum = opmath_t<typename A::Element>;
  constexpr uint kLanes = Threads * TN / BN;
  const WorkTile<BM, BN, Grouped> tile(group, p, group_rows);
  if (tile.is_unused()) return;
  const A a(a_data, a_params, tile.batch);
  const B b(b_data, b_params, tile.batch);
  const uint first_column = tile.column + thread_index / kLanes * TN;
  typename B::Position tops[TN];
#pragma unroll
  for (uint q = 0; q < TN; ++q) tops[q] = b.at(0, min(first_column + q, p.n - 1));

  // Lane q writes column q.
  const uint lane = thread_index % kLanes;
  const MatrixWriter<Out, Epilogue> writer{c,          p,           {epilogue_data, epilogue_params},
                                           tile.batch, tile.result, tile.row_end};
  decltype(writer.template prefetch<1>(0, 0)) prefetched[BM];
#pragma unroll
  for (uint i = 0; i < BM; ++i) prefetched[i] = writer.template prefetch<1>(tile.row + i, first_column + lane % TN);

  Sum sums[BM][TN] = {};
  const auto load = [&](uint k) {
    Batch<Pack<typename B::Element, Width>, TN> columns;
#pragma unroll
    for (uint q = 0; q < TN; ++q) columns.v[q] = b.template load_adjacent<Width>(tops[q], k);
    return columns;
  };
  const auto multiply = [&](auto right, uint k) {
#pragma unroll
    for (uint n = 0; n < BM * Width; n += AWidth) {
      const uint i = n / Width, j = n % Width;
      const auto left = a.template load_adjacent<AWidth>(a.at(min(tile.row + i, p.m - 1), k + j), 0);
#pragma unroll
      for (uint t = 0; t < AWidth * TN; ++t)
        sums[i][t % TN] += cast<Sum>(left.v[t / TN]) * cast<Sum>(right.v[t % TN].v[j + t / TN]);
    }
  };
  read_ahead<TN == 1 ? 4 : 2>(tile.k_begin + lane * Width, tile.k_end, kLanes * Width, load, multiply);

#pragma unroll
  for (uint i = 0; i < BM; ++i) {
    Pack<Sum, 1> own = {};
#pragma unroll
    for (uint q = 0; q < TN; ++q) {
      const Sum total = lanes_reduce(sums[i][q], kLanes, [](Sum x, Sum y) { return Sum(x + y); });
      if (lane == q) own.v[0] = total;
    }
    if (lane < TN) writer.write(tile.row + i, first_column + lane, own, prefetched[i]);
  }
}

// For a row-major `b`, of which the threadgroup reads BN columns of several rows at a time.
template <typename Out, typename A, typename B, typename Epilogue, bool Grouped, uint BM, uint BN, uint Threads,
          uint Width>
kernel void gemv_row_major(MATMUL_PARAMETERS) {
  using Sum = opmath_t<typename A::Element>;
  constexpr uint kThreadsN = BN / Width;
  constexpr uint kThreadsK = Threads / kThreadsN;
  constexpr uint kUnroll = BM == 1 ? 8 : 4;
  threadgroup Sum partials[gemv_partial_sums(Threads, Width) / BN][BN];
  const WorkTile<BM, BN, Grouped> tile(group, p, group_rows);
  if (tile.is_unused()) return;
  const A a(a_data, a_params, tile.batch);
  const B b(b_data, b_params, tile.batch);
  const uint own = thread_index % kThreadsN * Width;

  const MatrixWriter<Out, Epilogue> writer{c,          p,           {epilogue_data, epilogue_params},
                                           tile.batch, tile.result, tile.row_end};
  decltype(writer.template prefetch<1>(0, 0)) prefetched[BM];
#pragma unroll
  for (uint i = 0; i < BM; ++i)
    prefetched[i] = writer.template prefetch<1>(tile.row + i, tile.column + thread_index % BN);

  Sum sums[BM][Width] = {};
  const uint column = min(tile.column + own, p.n - Width);
  // A remainder loop would pay a memory latency for each row, so the last iteration clamps its loads and skips their
  // products. Multiplying them by zero would turn an infinity into NaN.
  for (uint first = tile.k_begin + thread_index / kThreadsN; first < tile.k_end; first += kUnroll * kThreadsK) {
    Pack<typename B::Element, Width> right[kUnroll];
    typename A::Element left[kUnroll][BM];
#pragma unroll
    for (uint n = 0; n < kUnroll; ++n) {
      const uint k = min(first + n * kThreadsK, tile.k_end - 1);
      right[n] = b.template load_adjacent<Width>(b.at(k, 0), column);
#pragma unroll
      for (uint i = 0; i < BM; ++i) left[n][i] = a.load(a.at(min(tile.row + i, p.m - 1), k), 0, 0);
    }
#pragma unroll
    for (uint n = 0; n < kUnroll; ++n) {
      const bool exists = first + n * kThreadsK < tile.k_end;
#pragma unroll
      for (uint at = 0; at < BM * Width; ++at) {
        thread Sum& sum = sums[at / Width][at % Width];
        sum = exists ? Sum(sum + cast<Sum>(left[n][at / Width]) * cast<Sum>(right[n].v[at % Width])) : sum;
      }
    }
  }

  // Reducing within each simdgroup first leaves few partial sums to add serially.
  const uint span = max(simd_width(), kThreadsN);
#pragma unroll
  for (uint i = 0; i < BM; ++i) {
#pragma unroll
    for (uint j = 0; j < Width; ++j) {
      const Sum sum = lanes_reduce<kThreadsN>(sums[i][j], span, [](Sum x, Sum y) { return Sum(x + y); });
      if (thread_index % span < kThreadsN) partials[thread_index / span][own + j] = sum;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (thread_index < BN) {
      Pack<Sum, 1> total = {};
#pragma unroll 16
      for (uint n = 0; n < Threads / span; ++n) total.v[0] += Sum(partials[n][thread_index]);
      writer.write(tile.row + i, tile.column + thread_index, total, prefetched[i]);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
}
