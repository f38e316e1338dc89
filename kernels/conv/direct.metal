// Convolution straight from device memory, for devices that are CPUs (see kernels/gemm/direct.metal). Each thread
// sums `kDirectFilters` filters, which all lanes share. Those past the edge repeat the last one, and are not written.
#include "kernels/conv/bias.h"
#include "kernels/conv/image_loader.h"
#include "kernels/conv/windows.h"

constant constexpr uint kUnroll = 4;

// Axis x of the grid counts pixels, y blocks of filters and z groups and their splits.
template <typename Out, typename Source, typename Weights, typename Epilogue, int Rank, uint Threads>
kernel void convolve_direct(device Out* out, device const typename Source::Storage* source_data,
                            device const typename Weights::Storage* weights,
                            device const typename Epilogue::Storage* epilogue_data, constant DirectConvolutionParams& p,
                            constant Windows<uint, Rank>& windows, constant typename Epilogue::Params& epilogue_params,
                            uint3 block [[threadgroup_position_in_grid]],
                            uint thread_index [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<typename Source::Element>;
  const uint pixel = block.x * Threads + thread_index;
  const uint first_filter = block.y * kDirectFilters;
  const Point<uint, Rank> output = output_point(windows, min(pixel, p.pixels - 1));
  const Point<uint, Rank> corner = corner_of(windows, output);
  const uint group = block.z / p.splits;
  const uint split = block.z % p.splits;
  const Source source = Source{source_data} + group * p.channels * p.source.channel;
  Weights filters[kDirectFilters];
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    filters[i] = Weights{weights} + (group * p.group_stride + min(first_filter + i, p.filters - 1) * p.weights.image);
  }

  Sum sums[kDirectFilters] = {};
  const uint begin = split * p.k_per_split;
  const uint end = min(begin + p.k_per_split, p.taps * p.channels);
  for (uint k = begin, tap_index = begin / p.channels; k < end; ++tap_index) {
    const Point<uint, Rank> tap = tap_of(windows, tap_index);
    const Point<uint, Rank> point = corner + dilate(windows, tap);
    const bool inside = is_inside(windows, point);
    const uint first_channel = k - tap_index * p.channels;
    const uint tap_end = min((tap_index + 1) * p.channels, end);
    Source value = source + (inside ? point.offset(p.source) : 0) + first_channel * p.source.channel;
    ulong weight = tap.offset(p.weights) + first_channel * p.weights.channel;
    const auto multiply_add = [&] {
      const Sum found = cast<Sum>(value.load());
      const Sum factor = inside ? found : Sum(0);
#pragma unroll
      for (uint i = 0; i < kDirectFilters; ++i) sums[i] += cast<Sum>(filters[i].load(weight)) * factor;
      ++k, value = value + p.source.channel, weight += p.weights.channel;
    };
    while (tap_end - k >= kUnroll) {
#pragma unroll
      for (uint n = 0; n < kUnroll; ++n) multiply_add();
    }
    while (k < tap_end) multiply_add();
  }

  if (pixel >= p.pixels) return;
  const Epilogue epilogue(epilogue_data, epilogue_params);
  out += split * p.split_stride + output.offset(p.out);
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    if (first_filter + i >= p.filters) continue;
    const uint channel = group * p.filters + first_filter + i;
    out[channel * p.out.channel] = cast<Out>(apply_to_one(epilogue, channel, sums[i]));
  }
}

// Axis x of the grid counts a filter's elements, y blocks of filters and z groups and their splits. `partials` is
// groups x splits x filters x taps x channels.
template <typename Source, typename Grad, int Rank, uint Threads>
kernel void weight_gradient_direct(device opmath_t<typename Source::Element>* partials,
                                   device const typename Source::Storage* source_data,
                                   device const typename Grad::Storage* grad, constant DirectConvolutionParams& p,
                                   constant Windows<uint, Rank>& windows, uint3 block [[threadgroup_position_in_grid]],
                                   uint thread_index [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<typename Source::Element>;
  const uint filter_size = p.taps * p.channels;
  const uint column = block.x * Threads + thread_index;
  const uint first_filter = block.y * kDirectFilters;
  const uint group = block.z / p.splits;
  const Point<uint, Rank> tap_offset = dilate(windows, tap_of(windows, min(column, filter_size - 1) / p.channels));
  const Source source = Source{source_data} + (group * p.channels + column % p.channels) * p.source.channel;
  Grad filters[kDirectFilters];
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    filters[i] = Grad{grad} + (group * p.filters + min(first_filter + i, p.filters - 1)) * p.out.channel;
  }

  Sum sums[kDirectFilters] = {};
  const uint begin = block.z % p.splits * p.k_per_split;
  for (uint pixel = begin; pixel < min(begin + p.k_per_split, p.pixels); ++pixel) {
    const Point<uint, Rank> output = output_point(windows, pixel);
    const Point<uint, Rank> point = corner_of(windows, output) + tap_offset;
    const bool inside = is_inside(windows, point);
    const Sum found = cast<Sum>(source.load(inside ? point.offset(p.source) : 0));
    const Sum factor = inside ? found : Sum(0);
    const ulong grad_offset = output.offset(p.out);
#pragma unroll
    for (uint i = 0; i < kDirectFilters; ++i) sums[i] += cast<Sum>(filters[i].load(grad_offset)) * factor;
  }

  if (column >= filter_size) return;
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    if (first_filter + i < p.filters)
      partials[(ulong(block.z) * p.filters + first_filter + i) * filter_size + column] = sums[i];
  }
}
