// A product of tiles (see tile_share.h) in plain arithmetic, for every dtype and every GPU.
#pragma once

#include "kernels/gemm/runs.h"
#include "kernels/gemm/tile_share.h"

// A tile in threadgroup memory, with a line for each k.
template <typename T, uint Extent, uint Depth>
struct PlainSlab {
  using Sum = opmath_t<T>;
  static constexpr uint kStride = Extent + 4;  // spreads a transposing write over the banks

  alignas(16) Sum values[Depth * kStride];

  template <typename Reader>
  void fill(thread const Reader& reader) {
    reader.for_each([&](uint line, uint offset, auto bits) {
      const auto pack = as_type<Pack<T, Reader::kWidth>>(bits);
      constexpr uint kRun = Reader::kAlongK ? 1 : min(Reader::kWidth, 4U);
#pragma unroll
      for (uint i = 0; i < Reader::kWidth; i += kRun) {
        Pack<Sum, kRun> run;
#pragma unroll
        for (uint j = 0; j < kRun; ++j) run.v[j] = cast<Sum>(pack.v[i + j]);
        const uint at = Reader::kAlongK ? (offset + i) * kStride + line : line * kStride + offset + i;
        wide<Pack<Sum, kRun>>(&values[at]) = run;
      }
    });
  }

  Pack<Sum, 4> quad(uint k, uint first) const { return wide<Pack<Sum, 4>>(&values[k * kStride + first]); }
};

// Down x Across threads share a tile of the result. Each sums blocks of 4 x 4 elements that lie apart, so that
// neighbouring threads read neighbouring quads.
template <typename T, uint Rows, uint Columns, uint Depth, uint Down, uint Across>
struct PlainTiles {
  static constexpr uint kRows = Rows;
  static constexpr uint kColumns = Columns;
  static constexpr uint kDepth = Depth;
  static constexpr uint kThreads = Down * Across;

  // The blocks of one thread.
  static constexpr uint kHigh = Rows / Down / 4;
  static constexpr uint kWide = Columns / Across / 4;
  static_assert(Depth % 2 == 0);
  using Sum = opmath_t<T>;

  // What a thread multiplies for one term.
  struct Factors {
    Pack<Sum, 4> left[kHigh], right[kWide];

    template <typename A, typename B>
    void load(threadgroup const A& a, threadgroup const B& b, uint k, uint row, uint column) {
#pragma unroll
      for (uint q = 0; q < kHigh; ++q) left[q] = a.quad(k, row + q * Down * 4);
#pragma unroll
      for (uint q = 0; q < kWide; ++q) right[q] = b.quad(k, column + q * Across * 4);
    }

    // Rows alternate in direction, so that each product shares an operand with the last.
    void add_to(thread Pack<Sum, 4> (*sums)[kWide]) const {
#pragma unroll
      for (uint n = 0; n < kHigh * kWide * 16; ++n) {
        const uint i = n / (kWide * 4), along = n % (kWide * 4);
        const uint j = i % 2 == 0 ? along : kWide * 4 - 1 - along;
        sums[i][j / 4].v[j % 4] += left[i / 4].v[i % 4] * right[j / 4].v[j % 4];
      }
    }
  };

  // Two of each, so that one barrier a step is enough.
  template <typename A, typename B>
  struct Memory {
    PlainSlab<T, Rows, Depth> a[2];
    PlainSlab<T, Columns, Depth> b[2];
  };

  template <typename A, typename B, typename Write>
  static void multiply(threadgroup Memory<A, B>& memory, thread A& a, thread B& b, uint steps, uint thread_index,
                       uint2 origin, Write write) {
    // Each run of 32 threads covers 4 x 8 blocks, in the order that needs the fewest reads of threadgroup memory.
    const uint patch = thread_index / 32;
    const uint row = (patch / (Across / 8) * 4 + thread_index % 32 / 16 * 2 + thread_index % 2) * 4;
    const uint column = (patch % (Across / 8) * 8 + thread_index / 2 % 8) * 4;

    Pack<Sum, 4> sums[kHigh * 4][kWide] = {};
    Factors factors[2];  // those of the next term arrive during this one, even from the next step
    uint turn = 0;
    const auto publish = [&] {
      memory.a[turn].fill(a);
      memory.b[turn].fill(b);
      threadgroup_barrier(mem_flags::mem_threadgroup);
    };
    a.read_first();
    b.read_first();
    publish();
    factors[0].load(memory.a[0], memory.b[0], 0, row, column);
#pragma nounroll
    for (; steps > 0; --steps) {
      if (steps > 1) {
        a.read_next();
        b.read_next();
      }
#pragma unroll
      for (uint k = 0; k < Depth; ++k) {
        if (k == Depth - 1) {
          turn ^= 1;
          publish();
        }
        factors[(k + 1) % 2].load(memory.a[turn], memory.b[turn], (k + 1) % Depth, row, column);
        factors[k % 2].add_to(sums);
      }
    }

#pragma unroll
    for (uint q = 0; q < kHigh * kWide; ++q) {
      Runs<Sum, 4, 4> block{origin.y + row + q / kWide * Down * 4, 1, origin.x + column + q % kWide * Across * 4};
#pragma unroll
      for (uint i = 0; i < 4; ++i) block.sums[i] = sums[q / kWide * 4 + i][q % kWide];
      write(block);
    }
  }
};
