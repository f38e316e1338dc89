// The operands of a convolution as matrices for a product of tiles (kernels/gemm/tile_share.h).
//
// A matrix has a row for each pixel, and a column for each channel, or for each tap and channel. It finds an element
// in two halves, `row` and `column`, so that a reader can keep the half that the sum does not move. Where it `has` no
// element, in the padding, it finds some other one.
#pragma once

#include "kernels/conv/windows.h"
#include "kernels/gemm/tile_share.h"

// A tensor with its channels last.
template <typename T, int Rank>
struct PixelRows {
  static constexpr bool kRowsAdjacent = false;
  using Row = ulong;
  using Column = uint;

  device const T* first;
  uint stride;

  static PixelRows of_group(device const T* tensor, uint group, uint channels, constant TiledConvolutionParams& p,
                            constant Windows<uint, Rank>&) {
    return {tensor + group * channels, p.groups * channels};
  }

  Row row(uint pixel) const { return ulong(pixel) * stride; }
  Column column(uint channel) const { return channel; }
  bool has(Row, Column) const { return true; }
  device const T* find(Row row, Column column) const { return first + row + column; }
};

// A contiguous tensor.
template <typename T, int Rank>
struct Planes {
  static constexpr bool kRowsAdjacent = true;
  using Row = ulong;
  using Column = ulong;

  device const T* first;
  ulong image_stride;
  constant Divider<uint>& places;

  static Planes of_group(device const T* tensor, uint group, uint channels, constant TiledConvolutionParams& p,
                         constant Windows<uint, Rank>&) {
    return {tensor + ulong(group * channels) * p.places.divisor, ulong(p.groups * channels) * p.places.divisor,
            p.places};
  }

  Row row(uint pixel) const {
    const Division<uint> image = divide_by<uint>(pixel, places);
    return image.quotient * image_stride + image.remainder;
  }
  Column column(uint channel) const { return ulong(channel) * places.divisor; }
  bool has(Row, Column) const { return true; }
  device const T* find(Row row, Column column) const { return first + row + column; }
};

// What im2col would make of a tensor with its channels last.
template <typename T, int Rank>
struct WindowRows {
  static constexpr bool kRowsAdjacent = false;
  struct Row {
    Point<uint, Rank> corner;
    uint pixel;
  };
  struct Column {
    Point<uint, Rank> reach;
    uint pixels;
    device const T* channel;
  };

  PixelRows<T, Rank> source;
  uint last_pixel;
  constant Divider<uint>& channels;
  constant Windows<uint, Rank>& windows;

  static WindowRows of_group(device const T* tensor, uint group, uint channels, constant TiledConvolutionParams& p,
                             constant Windows<uint, Rank>& windows) {
    return {PixelRows<T, Rank>::of_group(tensor, group, channels, p, windows), p.source_pixels - 1, p.channels,
            windows};
  }

  Row row(uint pixel) const {
    const Point<uint, Rank> corner = corner_of(windows, place_of(windows, pixel));
    return {corner, number(corner)};
  }
  Column column(uint term) const {
    const Division<uint> tap = divide_by<uint>(term, channels);
    const Point<uint, Rank> reach = reach_of(windows, tap_of(windows, tap.quotient));
    return {reach, number(reach), source.first + tap.remainder};
  }
  bool has(Row row, Column column) const { return is_inside(windows, row.corner + column.reach); }
  device const T* find(Row row, Column column) const {
    return column.channel + source.row(min(row.pixel + column.pixels, last_pixel));
  }

  // Either half of a pixel's number may wrap around, but their sum is right wherever it is used.
  uint number(Point<uint, Rank> point) const {
    uint sum = point.image;
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; --axis) sum = sum * windows.axes[axis].size + point.at[axis];
    return sum;
  }
};

// The terms of the sum that one threadgroup takes.
struct TermRange {
  uint begin, end;

  TermRange(uint split, uint length, uint terms) : begin(split * length), end(min(begin + length, terms)) {}
  uint steps(uint depth) const { return ceil_div(end - begin, depth); }
};

// Reads `Extent` places of a matrix, from `first` of `count`: its columns if the sum runs over rows, and else its rows.
// Along the axis whose elements are adjacent, the matrix is whole packs of `Width`.
template <typename Tiles, uint Extent, typename T, typename Matrix, uint Width, bool SumsRows>
struct ConvolutionReader
    : TileShare<T, Extent, Tiles::kDepth, Tiles::kThreads, Width, Matrix::kRowsAdjacent == SumsRows> {
  using Share = TileShare<T, Extent, Tiles::kDepth, Tiles::kThreads, Width, Matrix::kRowsAdjacent == SumsRows>;

  Matrix matrix;
  TermRange terms;
  select_t<SumsRows, typename Matrix::Column, typename Matrix::Row> places[Share::kPacks];
  uint masks[Share::kPacks];

  ConvolutionReader(Matrix matrix, uint first, uint count, TermRange terms, uint thread_index)
      : Share{{}, thread_index}, matrix(matrix), terms(terms) {
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) {
      const uint place = min(first + this->place(i), count - (Share::kAlongK ? 1 : Width));
      if constexpr (SumsRows) {
        places[i] = matrix.column(place);
      } else {
        places[i] = matrix.row(place);
      }
    }
  }

  // Only the last tile may be short, so it goes first and the loop needs no test for the end.
  void read_first() {
    const uint last = terms.begin + (terms.steps(Tiles::kDepth) - 1) * Tiles::kDepth;
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) read(i, last + this->term(i), last + this->term(i) < terms.end);
  }

  void read_next() {
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) read(i, terms.begin + this->term(i), true);
    terms.begin += Tiles::kDepth;
  }

  // Padding becomes zero only here, so that loads need no branch and nothing waits for them sooner.
  template <typename Use>
  void for_each(Use use) const {
    Share masked = *this;
#pragma unroll
    for (uint i = 0; i < Share::kPacks; ++i) {
#pragma unroll
      for (uint j = 0; j < sizeof(typename Share::Bits) / 4; ++j) masked.packs[i].v[j] &= masks[i];
    }
    masked.for_each(use);
  }

 private:
  void read(uint i, uint term, bool wanted) {
    if constexpr (SumsRows) {
      fetch(i, matrix.row(term), places[i], wanted);
    } else {
      fetch(i, places[i], matrix.column(term), wanted);
    }
  }

  void fetch(uint i, typename Matrix::Row row, typename Matrix::Column column, bool wanted) {
    masks[i] = matrix.has(row, column) ? ~0U : 0U;
    if (wanted) this->packs[i] = *(device const typename Share::Bits*)matrix.find(row, column);
  }
};
