// Parameters of the convolution kernels. Forwards, they all compute
//
//   out[image, filter, position] = epilogue(the sum over taps and channels of
//       source[image, channel, origin + position * stride + tap * dilation] * filters[filter, channel, tap])
//
// within each group. A pixel is an image and a position in it. Axis 0 is the innermost, and `channels` and `filters`
// count those of one group.
#pragma once

#include "kernels/common/divider.h"

namespace ingot {

enum : uint32_t { kMaxWindowAxes = 3 };

// `dilation` and `origin` may be negative. They wrap around, so one comparison with `size` finds the padding.
template <typename Index>
struct WindowAxis {
  Divider<Index> outputs;
  Divider<Index> taps;
  Index size;  // of the source
  Index stride;
  Index dilation;
  Index origin;
};

// In elements. For weights, `image` is the stride between filters.
template <typename Index>
struct ImageStrides {
  Index image;
  Index channel;
  Index axes[kMaxWindowAxes];
};

struct TiledConvolutionParams {
  Divider<uint32_t> channels;  // with their padding, as are the next two
  uint32_t filter_size;        // taps times channels
  uint32_t filters;
  Divider<uint32_t> plane;  // the pixels of one image of the result
  uint32_t pixels, source_pixels;
  uint32_t groups;
  uint32_t splits;
  uint32_t k_per_split;
  ImageStrides<uint32_t> out;  // in pixels, for a result with its channels last
};

enum : uint32_t {
  kPartialRowUnit = 8,  // the longest pack that a tiled kernel stores
  kDirectFilters = 16,  // that a thread of the direct kernels sums
  kDepthwiseTaps = 4,   // adjacent taps that a thread of the depthwise kernels loads at once
};

// Rows of the tiled weight gradient are padded to whole packs.
constexpr uint32_t partial_row_stride(uint32_t filter_size) {
  return (filter_size + kPartialRowUnit - 1) / kPartialRowUnit * kPartialRowUnit;
}

// Bias (bias.h) needs only its buffer.
struct BiasParams {};

struct DirectConvolutionParams {
  ImageStrides<uint64_t> source, out, weights;
  uint64_t group_stride;  // of the weights
  uint64_t split_stride;  // of `out`, forwards
  uint32_t channels, filters, taps, pixels;
  uint32_t splits;
  uint32_t k_per_split;
};

// A thread owns a pack of neighbouring sums. Forwards there is one for each filter of every group, and in the weight
// gradient one for each of their channels too.
template <typename Index>
struct DepthwiseParams {
  ImageStrides<Index> source, out;
  Divider<Index> channels, filters;
  Index sums;
  Index taps;
  Index pixels;
  Divider<Index> inner;  // the pixels or the packs, whichever neighbouring threads step through
  Index teams;
  Index packs_are_inner;
};

// How teams divide the depthwise weight gradient. A chunk is `kDepthwiseTaps` taps of a filter's row.
template <typename Index>
struct DepthwiseSplit {
  Divider<Index> chunks_in_row, chunks;
  Index pixels_per_split;
  Index lanes;
};

template <typename Index>
struct ReduceSplitsParams {
  Index count;
  Index splits;
  Index split_stride;
  Index lanes;
};

}  // namespace ingot
