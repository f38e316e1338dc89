// Blocks of attention (see blocks.h) in plain arithmetic, for every dtype and every device.
#pragma once

#include "kernels/attention/blocks.h"

// `Across` lanes that lie `Apart` apart share `High` rows. Held rows lie in threadgroup memory if `Resident`, and are
// otherwise read again from device memory at each step. Inner loops are unrolled up to `Unroll` times.
template <typename T, uint Head, uint Rows, uint Step, uint High, uint Across, uint Apart, bool Resident, uint Unroll>
struct PlainBlocks {
  static constexpr uint kHead = Head;
  static constexpr uint kRows = Rows;
  static constexpr uint kStep = Step;
  static constexpr uint kHigh = High;
  static constexpr uint kWide = Step / Across;
  static constexpr uint kDown = Rows / High;
  static constexpr uint kThreads = kDown * Across;
  static constexpr uint kQuads = Head / Across / 4;  // of each row of sums, in one thread
  static constexpr uint kStride = Head / 4 + 1;      // in quads; puts neighbouring lines on different banks
  static constexpr uint kPiece = 8;                  // how many weights of a row its lanes exchange at once
  static constexpr uint kWeightStride = kDown + Apart;

  using Quad = Pack<float, 4>;
  using Column = Pack<float, High>;
  using Scores = ScoreBlock<High, kWide>;
  using Reader = LineReader<T, Step, Head, kThreads>;

  template <uint Slots>
  struct Memory {
    Quad slabs[2][Step * kStride];
    Quad held[Resident ? Slots * Rows * kStride : 1];
    Column weights[kPiece * kWeightStride];
  };

  struct Held {
    device const T* rows[High];
    uint slot, quads;
  };

  struct Sums {
    Quad v[High][kQuads] = {};

    void scale(thread const float* factors) {
#pragma unroll
      for (uint n = 0; n < High * kQuads * 4; ++n) v[n % High][n / High / 4].v[n / High % 4] *= factors[n % High];
    }
  };

  uint thread_index;

  uint row(uint i) const { return thread_index / (Across * Apart) * Apart + thread_index % Apart + i * kDown; }
  uint column(uint j) const { return thread_index / Apart % Across + j * Across; }

  template <typename Combine>
  float reduce_row(float value, Combine combine) const {
    return lanes_reduce<Apart>(value, Across * Apart, combine);
  }

  template <uint Slots>
  Held hold(threadgroup Memory<Slots>& memory, uint slot, Lines<const T> lines) const {
    if constexpr (Resident) {
      LineReader<T, Rows, Head, kThreads> reader(thread_index);
      reader.read(lines);
      widen(&memory.held[slot * Rows * kStride], reader);
    }
    Held held{{}, slot, lines.width / 4};
#pragma unroll
    for (uint i = 0; i < High; ++i) held.rows[i] = lines.first + ulong(min(row(i), lines.count - 1)) * lines.stride;
    return held;
  }

  template <uint Slots>
  void fill(threadgroup Memory<Slots>& memory, uint slab, thread const Reader& reader) const {
    widen(memory.slabs[slab], reader);
  }

  template <uint Slots>
  Scores dot(threadgroup Memory<Slots>& memory, thread const Held& held, uint slab) const {
    Scores scores = {};
    const auto add_quad = [&](uint first, uint term) {
      threadgroup const Quad* lines = &memory.slabs[slab][column(0) * kStride + first];
      Quad left[High], right[kWide];
#pragma unroll
      for (uint i = 0; i < High; ++i) left[i] = held_quad(memory, held, i, first, term);
#pragma unroll
      for (uint j = 0; j < kWide; ++j) right[j] = lines[j * Across * kStride + term];
#pragma unroll
      for (uint n = 0; n < 4; ++n) {
        scores.for_each([&](uint i, uint j, thread float& score) { score += left[i].v[n] * right[j].v[n]; });
      }
    };
    uint first = 0;
    if constexpr (Unroll > 1) {
#pragma nounroll
      for (; first + 2 <= held.quads; first += 2) {
        add_quad(first, 0);
        add_quad(first, 1);
      }
    }
#pragma nounroll
    for (; first < held.quads; ++first) add_quad(first, 0);
    return scores;
  }

  template <uint Slots>
  void accumulate(threadgroup Memory<Slots>& memory, thread Sums& sums, thread const Scores& weights, uint slab) const {
    threadgroup Column* shared = &memory.weights[row(0)];
#pragma unroll
    for (uint piece = 0; piece < Step; piece += kPiece) {
      simdgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
      for (uint j = 0; j < kPiece / Across; ++j) {
        Column own;
#pragma unroll
        for (uint i = 0; i < High; ++i) own.v[i] = weights.v[i][piece / Across + j];
        shared[column(j) * kWeightStride] = own;
      }
      simdgroup_barrier(mem_flags::mem_threadgroup);
#pragma nounroll
      for (uint first = 0; first < kPiece; first += Unroll) {
        add_lines(sums, shared + first * kWeightStride, &memory.slabs[slab][(piece + first) * kStride + column(0)]);
      }
    }
  }

  template <uint Slots, typename Factor>
  void write(threadgroup Memory<Slots>&, thread const Sums& sums, Lines<T> lines, Factor factor) const {
#pragma unroll
    for (uint n = 0; n < High * kQuads; ++n) {
      const uint i = n / kQuads, offset = column(n % kQuads) * 4;
      Pack<T, 4> values;
#pragma unroll
      for (uint k = 0; k < 4; ++k) values.v[k] = T(sums.v[i][n % kQuads].v[k] * factor(i));
      if ((row(i) < lines.count) & (offset < lines.width))
        store_pack(lines.first + (ulong(row(i)) * lines.stride + offset), values);
    }
  }

 private:
  static void add_lines(thread Sums& sums, threadgroup const Column* weights, threadgroup const Quad* lines) {
#pragma unroll
    for (uint line = 0; line < Unroll; ++line) {
      const Column left = weights[line * kWeightStride];
#pragma unroll
      for (uint q = 0; q < kQuads; ++q) {
        const Quad right = lines[line * kStride + q * Across];
#pragma unroll
        for (uint n = 0; n < High * 4; ++n) sums.v[n / 4][q].v[n % 4] += left.v[n / 4] * right.v[n % 4];
      }
    }
  }

  static Quad to_quad(thread const T* values) {
    return {{float(values[0]), float(values[1]), float(values[2]), float(values[3])}};
  }

  template <typename AnyReader>
  static void widen(threadgroup Quad* lines, thread const AnyReader& reader) {
    reader.for_each([&](uint line, uint offset, auto bits) {
      const auto pack = as_type<Pack<T, AnyReader::kWidth>>(bits);
#pragma unroll
      for (uint n = 0; n < AnyReader::kWidth; n += 4) {
        lines[line * kStride + (offset + n) / 4] = to_quad(&pack.v[n]);
      }
    });
  }

  template <uint Slots>
  Quad held_quad(threadgroup Memory<Slots>& memory, thread const Held& held, uint i, uint first, uint term) const {
    if constexpr (Resident) {
      return (memory.held + (row(0) * kStride + first))[(held.slot * Rows + i * kDown) * kStride + term];
    } else {
      const Pack<T, 4> pack = load_pack<4>(held.rows[i] + first * 4 + term * 4);
      return to_quad(pack.v);
    }
  }
};
