// A product of tiles (see tile_share.h) on cooperative matrices that each simdgroup holds.
#pragma once

#include "kernels/matmul/matrix_slab.h"

// Down x Across simdgroups of `Lanes` threads share a tile of the result, and multiply in M x N x K steps.
// T is a 16-bit float or a SplitFloat.
template <typename T, uint Rows, uint Columns, uint Depth, uint Down, uint Across, uint Lanes, uint M, uint N, uint K>
struct SimdgroupTiles {
  static constexpr uint kRows = Rows;
  static constexpr uint kColumns = Columns;
  static constexpr uint kDepth = Depth;
  static constexpr uint kThreads = Down * Across * Lanes;

  // What one simdgroup holds.
  static constexpr uint kHigh = Rows / Down / M;
  static constexpr uint kWide = Columns / Across / N;
  static constexpr uint kMatrices = kHigh * kWide;
  static constexpr uint kStripStride = kWide * N + 8;
  using Sums = cooperative_matrix<float, M, N, matrix_use::accumulator>;

  template <typename A, typename B>
  struct Slabs {
    MatrixSlab<T, Rows, Depth, A::kAlongK> a;
    MatrixSlab<T, Columns, Depth, B::kAlongK> b;
  };

  template <typename A, typename B>
  union Memory {
    Slabs<A, B> slabs;
    alignas(16) float strips[Down * Across][M * kStripStride];
  };

  template <typename Source>
  static void add_product(thread Sums* sums, threadgroup const Source& slabs, uint2 corner, uint k) {
    using Slab = decltype(Source::a);
    cooperative_matrix<typename Slab::Factor, M, K, matrix_use::a> left[kHigh];
    cooperative_matrix<typename Slab::Factor, K, N, matrix_use::b> right[kWide];
    // Of split floats: small by large, large by large, and large by small.
#pragma unroll
    for (uint pass = 0; pass < 2 * Slab::kParts - 1; ++pass) {
#pragma unroll
      for (uint i = 0; i < kHigh; ++i) {
        if (pass != 2) slabs.a.template load<true>(left[i], corner.y + i * M, k, 1 - pass);
      }
#pragma unroll
      for (uint j = 0; j < kWide; ++j) {
        if (pass != 1) slabs.b.template load<false>(right[j], corner.x + j * N, k, pass / 2);
      }
#pragma unroll
      for (uint i = 0; i < kMatrices; ++i) sums[i].multiply_add(left[i / kWide], right[i % kWide]);
    }
  }

  template <typename A, typename B, typename Write>
  static void multiply(threadgroup Memory<A, B>& memory, thread A& a, thread B& b, uint steps, uint thread_index,
                       Write write) {
    const uint simdgroup = thread_index / Lanes;
    const uint2 corner(simdgroup % Across * kWide * N, simdgroup / Across * kHigh * M);
    Sums sums[kMatrices];
#pragma unroll
    for (uint i = 0; i < kMatrices; ++i) sums[i] = Sums(0);

    const auto step = [&](bool reads) {
      memory.slabs.a.fill(a);
      memory.slabs.b.fill(b);
      if (reads) a.read_next(), b.read_next();
      threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
      for (uint k = 0; k < Depth; k += K) add_product(sums, memory.slabs, corner, k);
      threadgroup_barrier(mem_flags::mem_threadgroup);
    };

    a.read_first();
    b.read_first();
    // With a branch around the reads, NVIDIA's compiler copies their registers and so waits for them at once.
#pragma nounroll
    for (; steps > 1; --steps) step(true);
    step(false);
    write_sums(sums, memory.strips[simdgroup], corner, thread_index % Lanes, write);
  }

 private:
  // Only memory reveals which element is which.
  template <typename Write>
  static void write_sums(thread const Sums* sums, threadgroup float* strip, uint2 corner, uint lane, Write write) {
#pragma unroll
    for (uint i = 0; i < kHigh; ++i) {
#pragma unroll
      for (uint j = 0; j < kWide; ++j) sums[i * kWide + j].store(strip + j * N, kStripStride);
      simdgroup_barrier(mem_flags::mem_threadgroup);
#pragma nounroll
      for (uint at = lane * 8; at < M * kWide * N; at += Lanes * 8) {
        const uint row = at / (kWide * N);
        const uint column = at % (kWide * N);
        write(corner.y + i * M + row, corner.x + column, read_run(strip + row * kStripStride + column, lane));
      }
      simdgroup_barrier(mem_flags::mem_threadgroup);
    }
  }

  // Half of the lanes read their second quad first, so that eight of them meet on no bank.
  static Pack<float, 8> read_run(threadgroup const float* run, uint lane) {
    const uint flip = lane & 4;
    const Pack<float, 4> early = wide<Pack<float, 4>>(run + flip), late = wide<Pack<float, 4>>(run + (flip ^ 4));
    Pack<float, 8> values;
#pragma unroll
    for (uint j = 0; j < 8; ++j) values.v[j] = flip == (j & 4) ? early.v[j % 4] : late.v[j % 4];
    return values;
  }
};
