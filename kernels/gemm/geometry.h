// The sizes of the GEMM kernels' threadgroups and of their memory, which the host plans with and the kernels declare.
#pragma once

#include "kernels/common/shared.h"

namespace ingot {

constexpr uint32_t larger(uint32_t a, uint32_t b) {
  return a > b ? a : b;
}

// The stride of lines that tensor cores load or store: 16-byte aligned, and padded against bank conflicts.
constexpr uint32_t padded_stride(uint32_t length) {
  return length + 8;
}

// Of a SharedTile that is `extent` (BM or BN) by `bk`.
constexpr uint32_t shared_tile_elements(uint32_t extent, uint32_t bk, bool k_major) {
  return k_major ? extent * padded_stride(bk) : bk * padded_stride(extent);
}

struct SimdgroupTilesGeometry {
  uint32_t bm, bn, bk, wm, wn;
  uint32_t lanes;
  uint32_t matrix_rows;

  constexpr uint32_t threads() const { return wm * wn * lanes; }

  // Each simdgroup's sums leave through threadgroup memory, one row of matrices at a time.
  constexpr uint32_t staging_stride() const { return padded_stride(bn / wn); }
  constexpr uint32_t staging_floats() const { return matrix_rows * staging_stride(); }

  // For operands of either layout, whose elements are each `parts` 16-bit floats.
  constexpr uint32_t max_threadgroup_bytes(uint32_t parts) const {
    const uint32_t a = larger(shared_tile_elements(bm, bk, true), shared_tile_elements(bm, bk, false));
    const uint32_t b = larger(shared_tile_elements(bn, bk, true), shared_tile_elements(bn, bk, false));
    return larger(2 * parts * (a + b), 4 * wm * wn * staging_floats());
  }
};

enum : uint32_t { kPlainBlockSide = 4 };  // a thread of PlainTiles sums square blocks of this side

struct PlainTilesGeometry {
  uint32_t bm, bn, bk, wm, wn;

  constexpr uint32_t threads() const { return wm * wn; }

  // Padded so that a transposing store has no bank conflicts.
  static constexpr uint32_t stride(uint32_t extent) { return extent + 4; }

  // Both operands are double-buffered.
  constexpr uint32_t threadgroup_bytes(uint32_t sum_bytes) const {
    return 2 * bk * (stride(bm) + stride(bn)) * sum_bytes;
  }
};

// The partial sums that gemv_row_major keeps in threadgroup memory.
constexpr uint32_t gemv_partial_sums(uint32_t threads, uint32_t vector_width) {
  return threads * vector_width;
}

}  // namespace ingot
