// Blocks of attention (see blocks.h) on tensor cores, through cooperative matrices of simdgroup scope.
#pragma once

#include "kernels/attention/blocks.h"
#include "kernels/attention/matrix_layout.h"

// Each of `Simdgroups` simdgroups has as many rows as a matrix. Scores never leave registers if operands are laid
// out like accumulators, which is `InRegisters`; otherwise weights pass through threadgroup memory.
template <typename T, uint HeadDim, uint Simdgroups, uint BN, typename Layout, bool InRegisters>
struct MatrixBlocks {
  static constexpr uint kSide = Layout::kSide;
  static constexpr uint kElements = Layout::kElements;
  static constexpr typename Layout::Axis kRowAxis = Layout::axis(kSide);
  static constexpr typename Layout::Axis kColumnAxis = Layout::axis(1);

  static constexpr MatrixBlocksGeometry kGeometry{.head_dim = HeadDim,
                                                  .simdgroups = Simdgroups,
                                                  .bn = BN,
                                                  .side = kSide,
                                                  .lanes = Layout::kLanes,
                                                  .in_registers = InRegisters};
  static constexpr bool kDotsPadding = true;
  static constexpr uint kHeadDim = HeadDim;
  static constexpr uint kBM = kGeometry.bm();
  static constexpr uint kBN = BN;
  static constexpr uint kTM = kRowAxis.count;
  static constexpr uint kTN = BN / kSide * kColumnAxis.count;
  static constexpr uint kThreads = kGeometry.threads();
  static constexpr uint kHeadMatrices = HeadDim / kSide;
  static constexpr uint kStride = padded_stride(HeadDim);
  static constexpr uint kWeightStride = padded_stride(BN);

  using Left = cooperative_matrix<T, kSide, kSide, matrix_use::a>;
  using Right = cooperative_matrix<T, kSide, kSide, matrix_use::b>;
  using Accumulator = cooperative_matrix<float, kSide, kSide, matrix_use::accumulator>;
  using Scores = ScoreBlock<kTM, kTN>;
  using Loader = RowLoader<T, BN, HeadDim, kThreads>;

  // Held rows pass through the tiles on their way to registers.
  template <uint Slots>
  struct Memory {
    alignas(16) T tiles[kGeometry.tile_elements()];
    alignas(16) T weights[kGeometry.weight_elements()];
  };

  struct Held {
    Left v[kHeadMatrices];
  };

  struct Sums {
    Accumulator v[kHeadMatrices];

    Sums() {
#pragma unroll
      for (uint m = 0; m < kHeadMatrices; ++m) v[m] = Accumulator(0);
    }

    void scale(thread const float* factors) {
#pragma unroll
      for (uint n = 0; n < kHeadMatrices * kElements; ++n) {
        const uint m = n / kElements, index = n % kElements;
        v[m].set(index, v[m].get(index) * factors[kRowAxis.slot(index)]);
      }
    }
  };

  uint thread_index;

  uint row(uint i) const { return first_row() + corner() / kSide + kRowAxis.offset(i); }
  uint column(uint j) const {
    return corner() % kSide + (j / kColumnAxis.count * kSide + kColumnAxis.offset(j % kColumnAxis.count));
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
  Held hold(threadgroup Memory<Slots>& memory, uint slot, HeadRows<const T> rows) const {
    static_assert(sizeof(memory) == kGeometry.threadgroup_bytes());
    RowLoader<T, kBM, HeadDim, kThreads> loader(thread_index);
    loader.load_padded(rows);
    if (slot > 0) threadgroup_barrier(mem_flags::mem_threadgroup);
    store(memory, 0, loader);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    Held held;
#pragma unroll
    for (uint m = 0; m < kHeadMatrices; ++m) {
      held.v[m].load(&memory.tiles[first_row() * kStride + m * kSide], kStride);
    }
    return held;
  }

  template <uint Slots, typename AnyLoader>
  void store(threadgroup Memory<Slots>& memory, uint tile, thread const AnyLoader& loader) const {
    loader.for_each([&](uint line, uint offset, auto bits) {
      (&vector_at<decltype(bits)>(memory.tiles))[(tile * BN + line) * (kStride / 8) + offset / 8] = bits;
    });
  }

  template <uint Slots>
  Scores dot(threadgroup Memory<Slots>& memory, thread const Held& held, uint tile) const {
    constexpr uint kStepMatrices = BN / kSide;
    Accumulator products[kStepMatrices];
#pragma unroll
    for (uint m = 0; m < kStepMatrices; ++m) products[m] = Accumulator(0);
#pragma unroll
    for (uint n = 0; n < kHeadMatrices * kStepMatrices; ++n) {
      const uint k = n / kStepMatrices, part = n % kStepMatrices;
      Right right;
      right.template load<matrix_order::column_major>(matrix_at(memory, tile, part, k), kStride);
      products[part].multiply_add(held.v[k], right);
    }
    Scores scores;
#pragma unroll
    for (uint n = 0; n < kStepMatrices * kElements; ++n) {
      const uint m = n / kElements, index = n % kElements;
      scores.v[kRowAxis.slot(index)][column_slot(m, index)] = products[m].get(index);
    }
    return scores;
  }

  template <uint Slots>
  void accumulate(threadgroup Memory<Slots>& memory, thread Sums& sums, Scores weights, uint tile) const {
    if constexpr (!InRegisters) {
      simdgroup_barrier(mem_flags::mem_threadgroup);
      weights.for_each(
          [&](uint i, uint j, float weight) { memory.weights[row(i) * kWeightStride + column(j)] = T(weight); });
      simdgroup_barrier(mem_flags::mem_threadgroup);
    }
#pragma unroll
    for (uint part = 0; part < BN / kSide; ++part) {
      Left left;
      if constexpr (InRegisters) {
        left = Left(T(0));
#pragma unroll
        for (uint index = 0; index < kElements; ++index) {
          left.set(index, to_operand<T>(weights.v[kRowAxis.slot(index)][column_slot(part, index)]));
        }
      } else {
        left.load(&memory.weights[first_row() * kWeightStride + part * kSide], kWeightStride);
      }
#pragma unroll
      for (uint k = 0; k < kHeadMatrices; ++k) {
        Right right;
        right.load(matrix_at(memory, tile, part, k), kStride);
        sums.v[k].multiply_add(left, right);
      }
    }
  }

  // A lane holds at most two adjacent elements, so rows are staged in the tiles to be stored 16 bytes at a time.
  template <uint Slots, typename Factor>
  void write(threadgroup Memory<Slots>& memory, thread const Sums& sums, HeadRows<T> rows, Factor factor) const {
    constexpr uint kAdjacent = kElements > 1 && Layout::position(1) == 1 ? 2 : 1;
    constexpr uint kPacks = kSide * HeadDim / 8;
    threadgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll
    for (uint n = 0; n < kHeadMatrices * kElements; n += kAdjacent) {
      const uint m = n / kElements, index = n % kElements, i = kRowAxis.slot(index);
      Pack<T, kAdjacent> adjacent;
#pragma unroll
      for (uint k = 0; k < kAdjacent; ++k) adjacent.v[k] = T(sums.v[m].get(index + k) * factor(i));
      vector_at<BitsOf<T, kAdjacent>>(&memory.tiles[row(i) * kStride + column(column_slot(m, index))]) =
          as_type<BitsOf<T, kAdjacent>>(adjacent);
    }
    simdgroup_barrier(mem_flags::mem_threadgroup);
#pragma unroll 4
    for (uint at = thread_index % Layout::kLanes; at < kPacks; at += Layout::kLanes) {
      const uint line = first_row() + at / (HeadDim / 8), offset = at % (HeadDim / 8) * 8;
      const BitsOf<T, 8> bits = vector_at<BitsOf<T, 8>>(&memory.tiles[line * kStride + offset]);
      if ((line < rows.count) & (offset < rows.width))
        *(device BitsOf<T, 8>*)(rows.first + (ulong(line) * rows.stride + offset)) = bits;
    }
  }

 private:
  static uint column_slot(uint matrix, uint index) { return matrix * kColumnAxis.count + kColumnAxis.slot(index); }

  uint first_row() const { return thread_index / Layout::kLanes * kSide; }
  uint corner() const { return Layout::position(thread_index % Layout::kLanes * kElements); }

  template <uint Slots>
  static threadgroup const T* matrix_at(threadgroup Memory<Slots>& memory, uint tile, uint part, uint k) {
    return &memory.tiles[(tile * BN + part * kSide) * kStride + k * kSide];
  }
};
