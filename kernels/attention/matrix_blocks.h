// Blocks of attention (see blocks.h) on cooperative matrices that each simdgroup holds.
#pragma once

#include "kernels/attention/blocks.h"
#include "kernels/attention/matrix_layout.h"

// Each of `Simdgroups` simdgroups has as many rows as a matrix. Scores never leave registers if operands are laid
// out like accumulators, which is `InRegisters`; otherwise weights pass through threadgroup memory.
template <typename T, uint Head, uint Simdgroups, uint Step, typename Layout, bool InRegisters>
struct MatrixBlocks {
  static constexpr uint kSide = Layout::kSide;
  static constexpr uint kElements = Layout::kElements;
  static constexpr typename Layout::Axis kDown = Layout::axis(kSide);
  static constexpr typename Layout::Axis kAcross = Layout::axis(1);

  static constexpr uint kHead = Head;
  static constexpr uint kRows = Simdgroups * kSide;
  static constexpr uint kStep = Step;
  static constexpr uint kHigh = kDown.count;
  static constexpr uint kWide = Step / kSide * kAcross.count;
  static constexpr uint kThreads = Simdgroups * Layout::kLanes;
  static constexpr uint kDeep = Head / kSide;
  // These keep lines 16-byte aligned, on different banks.
  static constexpr uint kStride = Head + 8;
  static constexpr uint kWeightStride = Step + 8;

  using Left = cooperative_matrix<T, kSide, kSide, matrix_use::a>;
  using Right = cooperative_matrix<T, kSide, kSide, matrix_use::b>;
  using Accumulator = cooperative_matrix<float, kSide, kSide, matrix_use::accumulator>;
  using Scores = ScoreBlock<kHigh, kWide>;
  using Reader = LineReader<T, Step, Head, kThreads>;

  // Held rows pass through the slabs on their way to registers.
  template <uint Slots>
  struct Memory {
    alignas(16) T lines[(kRows > 2 * Step ? kRows : 2 * Step) * kStride];
    alignas(16) T weights[InRegisters ? 8 : kRows * kWeightStride];
  };

  struct Held {
    Left v[kDeep];
  };

  struct Sums {
    Accumulator v[kDeep];

    Sums() {
#pragma unroll
      for (uint m = 0; m < kDeep; ++m) v[m] = Accumulator(0);
    }

    void scale(thread const float* factors) {
#pragma unroll
      for (uint n = 0; n < kDeep * kElements; ++n) {
        const uint m = n / kElements, index = n % kElements;
        v[m].set(index, v[m].get(index) * factors[kDown.slot(index)]);
      }
    }
  };

  uint thread_index;

  uint row(uint i) const { return first_row() + corner() / kSide + kDown.offset(i); }
  uint column(uint j) const {
    return corner() % kSide + (j / kAcross.count * kSide + kAcross.offset(j % kAcross.count));
  }

  template <typename Combine>
  float reduce_row(float value, Combine combine) const {
#pragma unroll
    for (uint distance = 1; distance < Layout::kLanes; distance *= 2) {
      if (Layout::position(distance * kElements) < kSide) value = combine(value, simd_shuffle_xor(value, distance));
    }
    return value;
  }

  template <uint Slots>
  Held hold(threadgroup Memory<Slots>& memory, uint slot, Lines<const T> lines) const {
    LineReader<T, kRows, Head, kThreads> reader(thread_index);
    reader.read_padded(lines);
    if (slot > 0) threadgroup_barrier(mem_flags::mem_threadgroup);
    fill(memory, 0, reader);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    Held held;
#pragma unroll
    for (uint m = 0; m < kDeep; ++m) {
      held.v[m].load(&memory.lines[first_row() * kStride + m * kSide], kStride);
    }
    return held;
  }

  template <uint Slots, typename AnyReader>
  void fill(threadgroup Memory<Slots>& memory, uint slab, thread const AnyReader& reader) const {
    reader.for_each([&](uint line, uint offset, auto bits) {
      (&wide<decltype(bits)>(memory.lines))[(slab * Step + line) * (kStride / 8) + offset / 8] = bits;
    });
  }

  template <uint Slots>
  Scores dot(threadgroup Memory<Slots>& memory, thread const Held& held, uint slab) const {
    constexpr uint kLong = Step / kSide;
    Accumulator products[kLong];
#pragma unroll
    for (uint m = 0; m < kLong; ++m) products[m] = Accumulator(0);
#pragma unroll
    for (uint n = 0; n < kDeep * kLong; ++n) {
      const uint term = n / kLong, part = n % kLong;
      Right right;
      right.template load<matrix_order::column_major>(tile(memory, slab, part, term), kStride);
      products[part].multiply_add(held.v[term], right);
    }
    Scores scores;
#pragma unroll
    for (uint n = 0; n < kLong * kElements; ++n) {
      const uint m = n / kElements, index = n % kElements;
      scores.v[kDown.slot(index)][column_slot(m, index)] = products[m].get(index);
    }
    return scores;
  }

  template <uint Slots>
  void accumulate(threadgroup Memory<Slots>& memory, thread Sums& sums, Scores weights, uint slab) const {
    if constexpr (!InRegisters) {
      simdgroup_barrier(mem_flags::mem_threadgroup);
      weights.for_each(
          [&](uint i, uint j, float weight) { memory.weights[row(i) * kWeightStride + column(j)] = T(weight); });
      simdgroup_barrier(mem_flags::mem_threadgroup);
    }
#pragma unroll
    for (uint part = 0; part < Step / kSide; ++part) {
      Left left;
      if constexpr (InRegisters) {
        left = Left(T(0));
#pragma unroll
        for (uint index = 0; index < kElements; ++index) {
          left.set(index, to_operand<T>(weights.v[kDown.slot(index)][column_slot(part, index)]));
        }
      } else {
        left.load(&memory.weights[first_row() * kWeightStride + part * kSide], kWeightStride);
      }
#pragma unroll
      for (uint term = 0; term < kDeep; ++term) {
        Right right;
        right.load(tile(memory, slab, part, term), kStride);
        sums.v[term].multiply_add(left, right);
      }
    }
  }

  // A lane holds only short runs of a row, so they meet in the slabs to be stored 16 bytes at a time.
  template <uint Slots, typename Factor>
  void write(threadgroup Memory<Slots>& memory, thread const Sums& sums, Lines<T> lines, Factor factor) const {
    constexpr uint kRun = kElements > 1 && Layout::position(1) == 1 ? 2 : 1;
    constexpr uint kPacks = kSide * Head / 8;
    threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
    for (uint n = 0; n < kDeep * kElements; n += kRun) {
      const uint m = n / kElements, index = n % kElements, i = kDown.slot(index);
      Pack<T, kRun> run;
#pragma unroll
      for (uint k = 0; k < kRun; ++k) run.v[k] = T(sums.v[m].get(index + k) * factor(i));
      wide<BitsOf<T, kRun>>(&memory.lines[row(i) * kStride + column(column_slot(m, index))]) =
          as_type<BitsOf<T, kRun>>(run);
    }
    simdgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll 4
    for (uint at = thread_index % Layout::kLanes; at < kPacks; at += Layout::kLanes) {
      const uint line = first_row() + at / (Head / 8), offset = at % (Head / 8) * 8;
      const BitsOf<T, 8> bits = wide<BitsOf<T, 8>>(&memory.lines[line * kStride + offset]);
      if ((line < lines.count) & (offset < lines.width))
        *(device BitsOf<T, 8>*)(lines.first + (ulong(line) * lines.stride + offset)) = bits;
    }
  }

 private:
  static uint column_slot(uint matrix, uint index) { return matrix * kAcross.count + kAcross.slot(index); }

  uint first_row() const { return thread_index / Layout::kLanes * kSide; }
  uint corner() const { return Layout::position(thread_index % Layout::kLanes * kElements); }

  template <uint Slots>
  static threadgroup const T* tile(threadgroup Memory<Slots>& memory, uint slab, uint part, uint term) {
    return &memory.lines[(slab * Step + part * kSide) * kStride + term * kSide];
  }
};
