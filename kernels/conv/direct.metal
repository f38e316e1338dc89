// Convolution straight from device memory, for devices that are CPUs (see kernels/gemm/direct.metal). Each thread
// sums `kDirectFilters` filters, which all lanes share. Those past the edge repeat the last one, and are not written.
#include "kernels/conv/windows.h"

constant constexpr uint kTermsInTurn = 4;

// Axis x of the grid counts pixels, y blocks of filters and z groups and their splits.
template <typename T, typename Out, int Rank, uint Threads>
kernel void convolve_direct(device Out* out, device const T* source, device const T* weights, device const T* bias,
                            constant DirectConvolutionParams& p, constant Windows<uint, Rank>& windows,
                            uint3 block [[threadgroup_position_in_grid]],
                            uint thread_index [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<T>;
  const uint pixel = block.x * Threads + thread_index;
  const uint first_filter = block.y * kDirectFilters;
  const Point<uint, Rank> place = place_of(windows, min(pixel, p.pixels - 1));
  const Point<uint, Rank> corner = corner_of(windows, place);
  const uint group = block.z / p.splits;
  const uint split = block.z % p.splits;
  source += group * p.channels * p.source.channel;
  device const T* filters[kDirectFilters];
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    filters[i] = weights + (group * p.group_stride + min(first_filter + i, p.filters - 1) * p.weights.image);
  }

  Sum sums[kDirectFilters] = {};
  const uint begin = split * p.split_length;
  const uint end = min(begin + p.split_length, p.taps * p.channels);
  for (uint term = begin, number = begin / p.channels; term < end; ++number) {
    const Point<uint, Rank> tap = tap_of(windows, number);
    const Point<uint, Rank> point = corner + reach_of(windows, tap);
    const bool inside = is_inside(windows, point);
    const uint first_channel = term - number * p.channels;
    const uint tap_end = min((number + 1) * p.channels, end);
    device const T* value = source + (inside ? point.offset(p.source) : 0) + first_channel * p.source.channel;
    ulong weight = tap.offset(p.weights) + first_channel * p.weights.channel;
    const auto add_term = [&] {
      const Sum found = cast<Sum>(*value);
      const Sum factor = inside ? found : Sum(0);
#pragma unroll
      for (uint i = 0; i < kDirectFilters; ++i) sums[i] += cast<Sum>(filters[i][weight]) * factor;
      ++term, value += p.source.channel, weight += p.weights.channel;
    };
    while (tap_end - term >= kTermsInTurn) {
#pragma unroll
      for (uint k = 0; k < kTermsInTurn; ++k) add_term();
    }
    while (term < tap_end) add_term();
  }

  if (pixel >= p.pixels) return;
  out += split * p.split_stride + place.offset(p.out);
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    if (first_filter + i >= p.filters) continue;
    const uint channel = group * p.filters + first_filter + i;
    out[channel * p.out.channel] = cast<Out>(bias ? sums[i] + cast<Sum>(bias[channel]) : sums[i]);
  }
}

// Axis x of the grid counts terms, y blocks of filters and z groups and their splits. `partials` is groups x splits x
// filters x taps x channels.
template <typename T, int Rank, uint Threads>
kernel void weight_gradient_direct(device opmath_t<T>* partials, device const T* source, device const T* grad,
                                   constant DirectConvolutionParams& p, constant Windows<uint, Rank>& windows,
                                   uint3 block [[threadgroup_position_in_grid]],
                                   uint thread_index [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<T>;
  const uint terms = p.taps * p.channels;
  const uint term = block.x * Threads + thread_index;
  const uint first_filter = block.y * kDirectFilters;
  const uint group = block.z / p.splits;
  const Point<uint, Rank> reach = reach_of(windows, tap_of(windows, min(term, terms - 1) / p.channels));
  source += (group * p.channels + term % p.channels) * p.source.channel;
  device const T* filters[kDirectFilters];
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    filters[i] = grad + (group * p.filters + min(first_filter + i, p.filters - 1)) * p.out.channel;
  }

  Sum sums[kDirectFilters] = {};
  const uint begin = block.z % p.splits * p.split_length;
  for (uint pixel = begin; pixel < min(begin + p.split_length, p.pixels); ++pixel) {
    const Point<uint, Rank> place = place_of(windows, pixel);
    const Point<uint, Rank> point = corner_of(windows, place) + reach;
    const bool inside = is_inside(windows, point);
    const Sum found = cast<Sum>(source[inside ? point.offset(p.source) : 0]);
    const Sum factor = inside ? found : Sum(0);
    const ulong slope = place.offset(p.out);
#pragma unroll
    for (uint i = 0; i < kDirectFilters; ++i) sums[i] += cast<Sum>(filters[i][slope]) * factor;
  }

  if (term >= terms) return;
#pragma unroll
  for (uint i = 0; i < kDirectFilters; ++i) {
    if (first_filter + i < p.filters)
      partials[(ulong(block.z) * p.filters + first_filter + i) * terms + term] = sums[i];
  }
}
