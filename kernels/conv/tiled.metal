// Convolution as a product of tiles. Axis x of the grid counts tiles of filters, so that threadgroups which run
// together share the larger operand in the cache; y counts the other tiles, and z groups and their splits.
#include "kernels/conv/readers.h"
#include "kernels/gemm/plain_tiles.h"
#include "kernels/gemm/simdgroup_tiles.h"

// Writes one group of a result, `Run` neighbours at a time. A split has a whole result of its own.
template <typename T, typename Out, uint Run, int Rank>
struct ResultWriter {
  using Sum = opmath_t<T>;

  device Out* out;
  device const T* bias;  // may be null
  uint first_filter;
  constant TiledConvolutionParams& p;
  constant Windows<uint, Rank>& windows;

  template <int N>
  void along_pixels(uint filter, uint pixel, Pack<Sum, N> sums) const {
    if (filter >= p.filters) return;
    constexpr uint kRun = min(Run, uint(N));
    const Sum addend = bias ? cast<Sum>(bias[first_filter + filter]) : Sum(0);
#pragma unroll
    for (uint i = 0; i < N; i += kRun) {
      Pack<Out, kRun> values;
#pragma unroll
      for (uint j = 0; j < kRun; ++j) values.v[j] = cast<Out>(sums.v[i + j] + addend);
      const Division<uint> image = divide_by<uint>(pixel + i, p.places);
      const ulong plane = ulong(image.quotient) * (p.groups * p.filters) + (first_filter + filter);
      if (pixel + i < p.pixels) store_pack(out + (plane * p.places.divisor + image.remainder), values);
    }
  }

  template <int N>
  void along_filters(uint filter, uint pixel, Pack<Sum, N> sums) const {
    if (pixel >= p.pixels) return;
    constexpr uint kRun = min(Run, uint(N));
    device Out* row = out + ulong(place_of(windows, pixel).offset(p.out)) * (p.groups * p.filters);
#pragma unroll
    for (uint i = 0; i < N; i += kRun) {
      if (filter + i >= p.filters) continue;
      const uint channel = first_filter + filter + i;
      Pack<T, kRun> addends = {};
      if (bias) addends = load_pack<kRun>(bias + channel);
      Pack<Out, kRun> values;
#pragma unroll
      for (uint j = 0; j < kRun; ++j) values.v[j] = cast<Out>(sums.v[i + j] + cast<Sum>(addends.v[j]));
      store_pack(row + channel, values);
    }
  }
};

// `weights` has a row of terms for each filter, padded to `WeightWidth`. The result's contiguous axis becomes the
// product's columns: pixels if `Planar`, and else filters.
template <typename Tiles, typename T, typename Out, int Rank, template <typename, int> class Source, uint SourceWidth,
          uint WeightWidth, bool Planar, uint Run>
kernel void convolve_tiled(device Out* out, device const T* source, device const T* weights, device const T* bias,
                           constant TiledConvolutionParams& p, constant Windows<uint, Rank>& windows,
                           uint3 tile [[threadgroup_position_in_grid]],
                           uint thread_index [[thread_index_in_threadgroup]]) {
  constexpr uint kFilters = Planar ? Tiles::kRows : Tiles::kColumns;
  constexpr uint kPixels = Planar ? Tiles::kColumns : Tiles::kRows;
  using Filters = ConvolutionReader<Tiles, kFilters, T, PixelRows<T, Rank>, WeightWidth, false>;
  using Pixels = ConvolutionReader<Tiles, kPixels, T, Source<T, Rank>, SourceWidth, false>;
  threadgroup typename Tiles::template Memory<select_t<Planar, Filters, Pixels>, select_t<Planar, Pixels, Filters>>
      memory;

  const uint group = tile.z / p.splits;
  const uint split = tile.z % p.splits;
  const uint filter = tile.x * kFilters;
  const uint pixel = tile.y * kPixels;
  const TermRange terms(split, p.split_length, p.terms);
  const uint stride = ceil_div(p.terms, WeightWidth) * WeightWidth;
  Filters filters({weights + ulong(group * p.filters) * stride, stride}, filter, p.filters, terms, thread_index);
  Pixels pixels(Source<T, Rank>::of_group(source, group, p.channels.divisor, p, windows), pixel, p.pixels, terms,
                thread_index);
  const ResultWriter<T, Out, Run, Rank> writer{out + ulong(split) * p.pixels * (p.groups * p.filters), bias,
                                               group * p.filters, p, windows};
  const uint steps = terms.steps(Tiles::kDepth);
  if constexpr (Planar) {
    Tiles::multiply(memory, filters, pixels, steps, thread_index, uint2(pixel, filter), [&](auto runs) {
      runs.for_each([&](uint row, auto sums) { writer.along_pixels(row, runs.column, sums); });
    });
  } else {
    Tiles::multiply(memory, pixels, filters, steps, thread_index, uint2(filter, pixel), [&](auto runs) {
      runs.for_each([&](uint row, auto sums) { writer.along_filters(runs.column, row, sums); });
    });
  }
}

// `partials` is groups x splits x filters x terms.
template <typename Tiles, typename T, int Rank, template <typename, int> class Source, uint SourceWidth,
          template <typename, int> class Grad, uint GradWidth>
kernel void weight_gradient_tiled(device opmath_t<T>* partials, device const T* source, device const T* grad,
                                  constant TiledConvolutionParams& p, constant Windows<uint, Rank>& windows,
                                  uint3 tile [[threadgroup_position_in_grid]],
                                  uint thread_index [[thread_index_in_threadgroup]]) {
  using Filters = ConvolutionReader<Tiles, Tiles::kRows, T, Grad<T, Rank>, GradWidth, true>;
  using Terms = ConvolutionReader<Tiles, Tiles::kColumns, T, Source<T, Rank>, SourceWidth, true>;
  threadgroup typename Tiles::template Memory<Filters, Terms> memory;

  const uint group = tile.z / p.splits;
  const uint filter = tile.x * Tiles::kRows;
  const uint term = tile.y * Tiles::kColumns;
  const TermRange pixels(tile.z % p.splits, p.split_length, p.pixels);
  Filters filters(Grad<T, Rank>::of_group(grad, group, p.filters, p, windows), filter, p.filters, pixels, thread_index);
  Terms terms(Source<T, Rank>::of_group(source, group, p.channels.divisor, p, windows), term, p.terms, pixels,
              thread_index);
  const uint stride = ceil_div<uint>(p.terms, kPartialRowUnit) * kPartialRowUnit;
  partials += ulong(tile.z) * p.filters * stride;
  Tiles::multiply(memory, filters, terms, pixels.steps(Tiles::kDepth), thread_index, uint2(term, filter),
                  [&](auto runs) {
                    runs.for_each([&](uint row, auto sums) {
                      if (row < p.filters && runs.column < p.terms)
                        store_pack(partials + (ulong(row) * stride + runs.column), sums);
                    });
                  });
}
