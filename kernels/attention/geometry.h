// The sizes of the attention kernels' threadgroups and of their memory, which the host plans with and the kernels
// declare.
#pragma once

#include "kernels/gemm/geometry.h"

namespace ingot {

// See matrix_blocks.h.
struct MatrixBlocksGeometry {
  uint32_t head_dim, simdgroups, bn;
  uint32_t side, lanes;
  bool in_registers;

  constexpr uint32_t bm() const { return simdgroups * side; }
  constexpr uint32_t threads() const { return simdgroups * lanes; }
  constexpr uint32_t tile_elements() const { return larger(bm(), 2 * bn) * padded_stride(head_dim); }
  constexpr uint32_t weight_elements() const { return in_registers ? 8 : bm() * padded_stride(bn); }
  constexpr uint32_t threadgroup_bytes() const { return 2 * (tile_elements() + weight_elements()); }
};

// See plain_blocks.h.
struct PlainBlocksGeometry {
  uint32_t head_dim, bm, bn, tm;
  uint32_t lanes_per_row, lane_stride;
  bool resident;

  enum : uint32_t { kExchanged = 8 };  // how many weights of a row its lanes exchange at once

  constexpr uint32_t threads() const { return bm / tm * lanes_per_row; }
  // In quads of floats, and padded against bank conflicts.
  constexpr uint32_t stride() const { return (head_dim / 4) + 1; }
  constexpr uint32_t held_quads(uint32_t slots) const { return resident ? slots * bm * stride() : 1; }
  constexpr uint32_t weight_stride() const { return (bm / tm) + lane_stride; }
  constexpr uint32_t threadgroup_bytes(uint32_t slots) const {
    return (16 * ((2 * bn * stride()) + held_quads(slots))) + (4 * tm * kExchanged * weight_stride());
  }
};

// A word of a DropoutMask holds the bits of this many keys.
constexpr uint32_t dropout_keys_per_word(uint32_t keys) {
  return keys < 16 ? 8 : 16;
}

// The most that a kernel needs beside its blocks: the dropout mask, and three statistics for each query of a step.
constexpr uint32_t auxiliary_bytes(uint32_t bm, uint32_t bn) {
  return 4 * ((bm * bn / dropout_keys_per_word(bm < bn ? bm : bn)) + (3 * bn));
}

// A softmax over some of the keys is stored as its weighted sum of `width` values, then its maximum, then its sum.
constexpr uint32_t partial_softmax_floats(uint32_t width) {
  return width + 2;
}

// The decoding kernel merges one of those for each of its queries and simdgroups.
constexpr uint32_t decode_threadgroup_bytes(uint32_t head_dim, uint32_t rows, uint32_t simdgroups) {
  return 4 * rows * simdgroups * partial_softmax_floats(head_dim);
}

}  // namespace ingot
