// The loader slot of the matmul kernels: how an operand's elements are found. A loader is a type with these members:
//
//   Element                            the type that it yields
//   Storage, Params                    the types of the buffer and of the struct that the host binds for it
//   Loader(data, params, batch)
//   at(row, column)                    -> Position, which kernels work out ahead of their loops
//   load(position, rows, columns)      the element that many rows and columns further on
//   load_adjacent<N>(position, offset) an aligned Pack, `offset` further along the contiguous axis
//   tile_loader<Tiles, IsA>(position, extent, k, thread_index)
//                                      -> a TileLoader (tile_loader.h) of `extent` rows of a, or columns of b
//
// Only matmul_tiled needs the last, and only the other kernels the two before it.
#pragma once

#include "kernels/gemm/addressing.h"
#include "kernels/gemm/strided_tile_loaders.h"

// A matrix with any strides.
template <typename T>
struct StridedLoader {
  using Element = T;
  using Storage = T;
  using Params = MatrixStrides;
  using Position = device const T*;

  device const T* data;
  constant MatrixStrides& strides;
  uint batch;

  StridedLoader(device const T* data, constant MatrixStrides& strides, uint batch)
      : data(data), strides(strides), batch(batch) {}

  Position at(uint row, uint column) const { return element(data, strides, batch, row, column); }

  T load(Position position, ulong rows, ulong columns) const {
    return position[rows * strides.row + columns * strides.column];
  }

  template <int N>
  Pack<T, N> load_adjacent(Position position, uint offset) const {
    return load_pack<N>(position + offset);
  }
};

// The same, with its elements converted to a wider type.
template <typename T, typename Wide>
struct WideningLoader : StridedLoader<T> {
  using Element = Wide;

  WideningLoader(device const T* data, constant MatrixStrides& strides, uint batch)
      : StridedLoader<T>(data, strides, batch) {}

  template <int N>
  Pack<Wide, N> load_adjacent(device const T* position, uint offset) const {
    return cast_pack<Wide>(load_pack<N>(position + offset));
  }
};

// A row-major or column-major matrix. `Aligned` promises lines that start on a multiple of 16 bytes and are whole
// multiples long.
template <typename T, bool RowMajor, bool Aligned>
struct DenseLoader : StridedLoader<T> {
  DenseLoader(device const T* data, constant MatrixStrides& strides, uint batch)
      : StridedLoader<T>(data, strides, batch) {}

  template <typename Tiles, bool IsA>
  auto tile_loader(device const T* position, uint extent, uint k, uint thread_index) const {
    constexpr bool kShifts = !Aligned && sizeof(T) == 2;
    // A pack as long as a step would leave half of the threads idle, and cost the others twice the registers.
    constexpr uint kFullWidth = 16 / sizeof(T) < Tiles::kBK / 2 ? 16 / sizeof(T) : Tiles::kBK / 2;
    constexpr uint kWidth = kShifts ? 8 : Aligned ? kFullWidth : 1;
    constexpr uint kRun = kShifts ? 1 : kMaxRun<Tiles, T, IsA == RowMajor>;
    using Base =
        TileLoader<T, IsA ? Tiles::kBM : Tiles::kBN, Tiles::kBK, Tiles::kThreads, kWidth, IsA == RowMajor, kRun>;
    using Loader = select_t<kShifts, ShiftingTileLoader<Base>, AlignedTileLoader<Base>>;
    return Loader(position, RowMajor ? this->strides.row : this->strides.column, extent, k, thread_index);
  }
};
