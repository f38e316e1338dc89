// How the producer of WarpgroupTiles brings an operand to threadgroup memory: `Extent` rows of `a` or columns of `b`,
// by 128 bytes of k in each step. A source is a type with these members:
//
//   kIsBulk, kKMajor, Tile
//   prepare(draft, is_second)         once by each of two simdgroups
//   cursor(span, thread_index)        -> Cursor, for one tile of the result
//   cursor.bulk_bytes()               that the copy engine delivers in a step
//   cursor.fill(tile, k, barrier)
//
// Past the end of k a source gives zeros, and past the end of m or n anything.
#pragma once

#include <ingot_warpgroup>

#include "kernels/common/numeric.h"
#include "kernels/gemm/warpgroup_geometry.h"

// The part of an operand that one tile of the result needs.
struct OperandSpan {
  uint matrix;
  uint first;  // along m or n
  uint k_end;
};

// What the tensor cores take for a dtype.
template <typename T>
using operand_t = select_t<kSame<T, float>, tfloat32, T>;

template <typename T>
constexpr uint kStepDepth = kPanelBytes / sizeof(T);

template <typename T, uint Extent, bool KMajor>
using OperandTile = swizzled_tile<operand_t<T>, KMajor ? Extent : kStepDepth<T>, KMajor ? kStepDepth<T> : Extent>;

// Matrices whose lines start on multiples of 16 bytes, through the copy engine. k must end at a whole step, or at the
// edge. The engine takes several times as long over a line past the edge, so the last tile has a descriptor of its own,
// unless tiles start anywhere.
template <typename T, uint Extent, bool KMajor, bool StartsAnywhere = false>
struct BulkSource {
  static constexpr bool kHasEdge = KMajor && !StartsAnywhere;
  static constexpr bool kIsBulk = true;
  static constexpr bool kKMajor = KMajor;
  using Tile = OperandTile<T, Extent, KMajor>;
  using Map = tensor_map<operand_t<T>, 3, KMajor ? Extent : kStepDepth<T>>;

  device const T* data;
  device tensor_descriptor* descriptor;  // the last tile's is kEdgeDescriptor further on
  uint extent, k, matrices;
  ulong line_stride, matrix_stride;

  Map map(bool at_edge) const { return {(device const operand_t<T>*)data, descriptor + at_edge * kEdgeDescriptor}; }
  uint lines(bool at_edge) const { return !KMajor ? kStepDepth<T> : at_edge ? extent % Extent : Extent; }

  void prepare(threadgroup tensor_descriptor& draft, bool at_edge) const {
    if (at_edge ? !kHasEdge || extent % Extent == 0 : kHasEdge && extent < Extent) return;
    const uint sizes[] = {KMajor ? k : extent, KMajor ? extent : k, matrices};
    const ulong strides[] = {line_stride, matrix_stride};
    map(at_edge).describe(sizes, strides, draft, lines(at_edge));
  }

  struct Cursor {
    Map map;
    OperandSpan span;
    uint lines;

    uint bulk_bytes() const { return lines * Tile::panels * kPanelBytes; }
    void fill(threadgroup Tile& tile, uint k, threadgroup async_barrier& barrier) const {
      const uint corner[] = {KMajor ? k : span.first, KMajor ? span.first : k, span.matrix};
      map.load(tile, corner, barrier);
    }
  };

  Cursor cursor(OperandSpan span, uint) const {
    const bool at_edge = kHasEdge && extent - span.first < Extent;
    return {map(at_edge), span, lines(at_edge)};
  }
};

// Matrices whose k is cut into planes that lie apart, as the pixels of NCHW images do. A plane is whole steps, unless
// it is the only one.
template <typename T, uint Extent>
struct PlaneSource {
  static constexpr bool kIsBulk = true;
  static constexpr bool kKMajor = true;
  using Tile = OperandTile<T, Extent, true>;
  using Map = tensor_map<operand_t<T>, 4, Extent>;

  Map map;
  uint sizes[4];  // along k, of lines, of matrices and of planes
  ulong strides[3];

  uint lines() const { return min(sizes[1], Extent); }
  void prepare(threadgroup tensor_descriptor& draft, bool is_second) const {
    if (!is_second) map.describe(sizes, strides, draft, lines());
  }

  struct Cursor {
    Map map;
    OperandSpan span;
    uint plane, lines;

    uint bulk_bytes() const { return lines * kPanelBytes; }
    void fill(threadgroup Tile& tile, uint k, threadgroup async_barrier& barrier) const {
      const uint corner[] = {k % plane, span.first, span.matrix, k / plane};
      map.load(tile, corner, barrier);
    }
  };

  Cursor cursor(OperandSpan span, uint) const { return {map, span, sizes[0], lines()}; }
};

// One thread's part in gathering tiles from a matrix that gives the address of each pack (kernels/conv/loaders.h). Its
// rows are k if `RowsAreK`, and else its columns are. Floats arrive unrounded, so only `a` may gather them.
template <typename Matrix, uint Extent, bool RowsAreK>
class GatherCursor {
  using T = typename Matrix::Element;
  static constexpr uint kWidth = Matrix::kWidth;

 public:
  static constexpr bool kKMajor = Matrix::kRowsAdjacent == RowsAreK;
  using Tile = OperandTile<T, Extent, kKMajor>;

  // The matrix is `extent` long on its other axis, and whole packs on its contiguous one.
  GatherCursor(Matrix matrix, uint extent, OperandSpan span, uint thread_index)
      : matrix_(matrix), k_end_(span.k_end), fast_(thread_index % kFast), slow_(thread_index / kFast) {
#pragma unroll
    for (uint i = 0; i < kPlaces; ++i) {
      const uint index = min(span.first + place(i), extent - (kKMajor ? 1 : kWidth));
      if constexpr (RowsAreK) {
        fixed_[i] = matrix.column(index);
      } else {
        fixed_[i] = matrix.row(index);
      }
    }
  }

  uint bulk_bytes() const { return 0; }
  void fill(threadgroup Tile& tile, uint k, threadgroup async_barrier&) const {
    for_each_pack(k, [&](uint i, uint j, device const T* address, bool is_present) {
      async_copy<sizeof(T) * kWidth>(kKMajor ? tile.at(place(i), depth(j)) : tile.at(depth(j), place(i)), address,
                                     is_present);
    });
  }

 private:
  // The threads form a grid, whose fast axis covers 128 bytes of the tile's lines.
  static constexpr uint kFast = kStepDepth<T> / kWidth;
  static constexpr uint kSlow = kWarpgroupThreads / kFast;
  // A thread takes every pair of so many places along m or n, and so many along k.
  static constexpr uint kPlaces = Extent / (kKMajor ? kSlow : kStepDepth<T>);
  static constexpr uint kDepths = kKMajor ? 1 : kStepDepth<T> / kSlow;
  static_assert(kPlaces > 0);

  uint place(uint i) const { return kKMajor ? slow_ + i * kSlow : fast_ * kWidth + i * kStepDepth<T>; }
  uint depth(uint j) const { return kKMajor ? fast_ * kWidth : slow_ + j * kSlow; }

  // Calls `use(place number, depth number, address, whether it may be read)`.
  template <typename Use>
  void for_each_pack(uint first_k, Use use) const {
#pragma unroll
    for (uint j = 0; j < kDepths; ++j) {
      const uint k = first_k + depth(j);
      const auto visit = [&](uint i, auto row, auto column) {
        use(i, j, matrix_.template address<false>(row, column), (k < k_end_) & matrix_.has(row, column));
      };
      if constexpr (RowsAreK) {
        const auto row = matrix_.row(k);
#pragma unroll
        for (uint i = 0; i < kPlaces; ++i) visit(i, row, fixed_[i]);
      } else {
        const auto column = matrix_.column(k);
#pragma unroll
        for (uint i = 0; i < kPlaces; ++i) visit(i, fixed_[i], column);
      }
    }
  }

  Matrix matrix_;
  uint k_end_, fast_, slow_;
  select_t<RowsAreK, typename Matrix::Column, typename Matrix::Row> fixed_[kPlaces];
};

// `matrix_of(number)` gives each matrix of the batch.
template <uint Extent, bool RowsAreK, typename Matrix, typename MatrixOf>
struct GatherSource {
  using Cursor = GatherCursor<Matrix, Extent, RowsAreK>;
  static constexpr bool kIsBulk = false;
  static constexpr bool kKMajor = Cursor::kKMajor;
  using Tile = typename Cursor::Tile;

  MatrixOf matrix_of;
  uint extent;

  void prepare(threadgroup tensor_descriptor&, bool) const {}
  Cursor cursor(OperandSpan span, uint thread_index) const {
    return Cursor(matrix_of(span.matrix), extent, span, thread_index);
  }
};
