// A product of tiles (see tile_share.h) on cooperative matrices that each simdgroup holds.
#pragma once

#include "kernels/gemm/matrix_slab.h"
#include "kernels/gemm/runs.h"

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
                       uint2 origin, Write write) {
    const uint simdgroup = thread_index / Lanes;
    const uint2 corner(simdgroup % Across * kWide * N, simdgroup / Across * kHigh * M);
    Sums sums[kMatrices];
#pragma unroll
    for (uint i = 0; i < kMatrices; ++i) sums[i] = Sums(0);

    const auto publish = [&] {
      memory.slabs.a.fill(a);
      memory.slabs.b.fill(b);
      threadgroup_barrier(mem_flags::mem_threadgroup);
    };
    const auto consume = [&] {
#pragma unroll
      for (uint k = 0; k < Depth; k += K) add_product(sums, memory.slabs, corner, k);
      threadgroup_barrier(mem_flags::mem_threadgroup);
    };

    a.read_first();
    b.read_first();
    publish();
    // NVIDIA's compiler copies loaded registers that cross a branch or a turn of the loop, and so waits for them.
#pragma nounroll
    for (; steps > 1; --steps) {
      a.read_next();
      b.read_next();
      consume();
      publish();
    }
    consume();
    write_sums(sums, memory.strips[simdgroup], origin + corner, thread_index % Lanes, write);
  }

 private:
  // Only memory reveals which element is which.
  template <typename Write>
  static void write_sums(thread const Sums* sums, threadgroup float* strip, uint2 corner, uint lane, Write write) {
    constexpr uint kAcross = kWide * N / 8;  // lanes along a row
    constexpr uint kStep = Lanes / kAcross;
    constexpr uint kCount = kStep < M ? M / kStep : 1;
    static_assert(Lanes % kAcross == 0);
    const uint row = lane / kAcross, column = lane % kAcross * 8;
    // This keeps one copy of `write`. The barriers stop the compiler from selecting among matrices instead.
#pragma nounroll
    for (uint turn = 0; turn < kHigh; ++turn) {
#pragma unroll
      for (uint i = 0; i < kHigh; ++i) {
        if (i == turn) {
#pragma unroll
          for (uint j = 0; j < kWide; ++j) sums[i * kWide + j].store(strip + j * N, kStripStride);
        }
        simdgroup_barrier(mem_flags::mem_threadgroup);
      }
      if (kStep <= M || row < M) {
        Runs<float, 8, kCount> runs{corner.y + turn * M + row, kStep, corner.x + column};
#pragma unroll
        for (uint i = 0; i < kCount; ++i)
          runs.sums[i] = read_run(strip + (row + i * kStep) * kStripStride + column, lane);
        write(runs);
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
