// Convolution whose groups are too small for tiles. A thread owns `Width` sums, each with a channel of its own, and so
// finds a window once for all of them. If `Packed`, their channels are aligned neighbours in both tensors.
#include "kernels/common/team.h"
#include "kernels/conv/windows.h"

template <typename T, typename Index, int Width, bool Packed>
struct Channels {
  Index offsets[Width];

  Pack<T, Width> read(device const T* pixel) const {
    if constexpr (Packed) return load_pack<Width>(pixel + offsets[0]);
    Pack<T, Width> values;
#pragma unroll
    for (int i = 0; i < Width; ++i) values.v[i] = pixel[offsets[i]];
    return values;
  }
};

// The values under neighbouring taps of a row, from `point` on. They are zero in the padding and after `count` taps.
template <typename T, int Width>
struct TapRun {
  Pack<T, Width> taps[kDepthwiseTaps] = {};

  template <typename Index, int Rank, typename Channels>
  TapRun(device const T* source, Channels channels, Point<Index, Rank> point, Index count,
         constant DepthwiseParams<Index>& p, constant Windows<Index, Rank>& windows) {
#pragma unroll
    for (uint j = 0; j < kDepthwiseTaps; ++j, point.at[0] += windows.axes[0].dilation) {
      if ((j < count) & is_inside(windows, point)) taps[j] = channels.read(source + point.offset(p.source));
    }
  }
};

template <typename T, int Width>
void add_products(thread Pack<opmath_t<T>, Width>& sums, Pack<T, Width> a, Pack<T, Width> b) {
#pragma unroll
  for (int i = 0; i < Width; ++i) sums.v[i] += cast<opmath_t<T>>(a.v[i]) * cast<opmath_t<T>>(b.v[i]);
}

// `weights` is channels x taps x sums, padded to whole packs.
template <typename T, typename Index, int Rank, int Width, bool Packed>
kernel void convolve_depthwise(device T* out, device const T* source, device const T* weights, device const T* bias,
                               constant DepthwiseParams<Index>& p, constant Windows<Index, Rank>& windows,
                               uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<T>;
  const Index number = flat_group<Index>(group) * kTeamGroupSize + tid;
  if (number >= p.teams) return;
  const Division<Index> outer = divide_by<Index>(number, p.inner);
  const Index first = (p.packs_are_inner ? outer.remainder : outer.quotient) * Width;
  const Point<Index, Rank> place = place_of(windows, p.packs_are_inner ? outer.quotient : outer.remainder);
  const Point<Index, Rank> corner = corner_of(windows, place);
  Channels<T, Index, Width, Packed> channels;
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    const Index own_group = divide_by<Index>(min(first + i, p.sums - 1), p.filters).quotient;
    channels.offsets[i] = Packed ? first : own_group * p.channels.divisor * p.source.channel;
  }

  Pack<Sum, Width> sums = {};
  const Index row_length = windows.axes[0].taps.divisor;
  const Index stride = ceil_div<Index>(p.sums, Width) * Width;
  weights += first;
  for (Index channel = 0; channel < p.channels.divisor; ++channel, source += p.source.channel) {
    for (Index tap_number = 0; tap_number < p.taps;) {
      const Point<Index, Rank> tap = tap_of(windows, tap_number);
      const Index count = min(row_length - tap.at[0], Index(kDepthwiseTaps));
      const TapRun<T, Width> run(source, channels, corner + reach_of(windows, tap), count, p, windows);
#pragma unroll
      for (uint j = 0; j < kDepthwiseTaps; ++j) {
        if (j < count) add_products(sums, run.taps[j], load_pack<Width>(weights + j * stride));
      }
      tap_number += count;
      weights += count * stride;
    }
  }

  out += place.offset(p.out);
  Pack<T, Width> values;
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    if (bias) sums.v[i] += cast<Sum>(bias[min(first + i, p.sums - 1)]);
    values.v[i] = cast<T>(sums.v[i]);
    if (!Packed && first + i < p.sums) out[(first + i) * p.out.channel] = values.v[i];
  }
  if constexpr (Packed) store_pack(out + first, values);
}

// A team of `lanes` threads sums one run of taps over one split of the pixels. `partials` is splits x taps x sums,
// padded to whole packs.
template <typename T, typename Index, int Rank, int Width, bool Packed>
kernel void weight_gradient_depthwise(device opmath_t<T>* partials, device const T* source, device const T* grad,
                                      constant DepthwiseParams<Index>& p, constant DepthwiseSplit<Index>& share,
                                      constant Windows<Index, Rank>& windows,
                                      uint3 group [[threadgroup_position_in_grid]],
                                      uint tid [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<T>;
  const Team<Index> team = join_team<Index>(share.lanes, group, tid);
  if (team.index >= p.teams) return;
  const Division<Index> outer = divide_by<Index>(team.index, p.inner);
  const Division<Index> split = divide_by<Index>(outer.quotient, share.runs);
  const Division<Index> row = divide_by<Index>(split.remainder, share.runs_in_row);
  const Index first = outer.remainder * Width;
  const Index row_length = windows.axes[0].taps.divisor;
  const Index first_tap = row.quotient * row_length + row.remainder * kDepthwiseTaps;
  const Index count = row_length - row.remainder * kDepthwiseTaps;
  const Point<Index, Rank> reach = reach_of(windows, tap_of(windows, first_tap));
  Channels<T, Index, Width, Packed> channels, filters;
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    const Division<Index> filter = divide_by<Index>(min(first + i, p.sums - 1), p.channels);
    const Index channel = divide_by<Index>(filter.quotient, p.filters).quotient * p.channels.divisor + filter.remainder;
    channels.offsets[i] = Packed ? first : channel * p.source.channel;
    filters.offsets[i] = Packed ? first : filter.quotient * p.out.channel;
  }

  Pack<Sum, Width> sums[kDepthwiseTaps] = {};
  const Index begin = split.quotient * share.length;
  for (Index pixel = begin + team.member; pixel < min(begin + share.length, p.pixels); pixel += team.size) {
    const Point<Index, Rank> place = place_of(windows, pixel);
    const Pack<T, Width> slopes = filters.read(grad + place.offset(p.out));
    const TapRun<T, Width> run(source, channels, corner_of(windows, place) + reach, count, p, windows);
#pragma unroll
    for (uint j = 0; j < kDepthwiseTaps; ++j) add_products(sums[j], run.taps[j], slopes);
  }

  const Index stride = p.inner.divisor * Width;
#pragma unroll
  for (uint j = 0; j < kDepthwiseTaps; ++j) {
    if constexpr (!Packed) {
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        sums[j].v[i] = lanes_reduce(sums[j].v[i], team.size, [](Sum a, Sum b) { return Sum(a + b); });
      }
    }
    if (team.member == 0 && j < count) {
      store_pack(partials + (ulong(split.quotient * p.taps + first_tap + j) * stride + first), sums[j]);
    }
  }
}
