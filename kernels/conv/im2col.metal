// Between images and matrices that have a column for each window, and a row for each channel and tap of a window.
// Coordinates are unsigned: those in the padding before an image wrap around, and so count as beyond its end.

#include "kernels/common/complex.h"
#include "kernels/common/flat_grid.h"
#include "kernels/conv/im2col_params.h"

// The first taps of N neighbouring windows.
template <typename Index, int N>
struct Corners {
  Index y[N];
  Index x[N];

  Corners(thread const Im2ColParams<Index>& params, Index first) {
#pragma unroll
    for (int k = 0; k < N; ++k) {
      const Division<Index> window = divide_by<Index>(first + k, params.x.windows);
      y[k] = window.quotient * params.y.stride.divisor - params.y.padding;
      x[k] = window.remainder * params.x.stride.divisor - params.x.padding;
    }
  }
};

// A thread writes one aligned pack of N columns in each row of its band. Unless `Aligned`, rows start anywhere in a
// pack, so its columns shift from row to row and the packs at the ends are partial.
template <typename T, typename Index, int N, bool Aligned>
kernel void im2col(device T* columns, device const T* images, constant Im2ColParams<Index>& bound,
                   uint2 position [[thread_position_in_grid]]) {
  const Im2ColParams<Index> params = bound;  // if they are too large to pass by value, the loop would load them again
  const Index id = flat_position<Index>(position);
  if (id >= params.threads) return;
  const Division<Index> pack = divide_by<Index>(id, params.packs);
  const Division<Index> band = divide_by<Index>(pack.quotient, params.bands);
  const Division<Index> channel = divide_by<Index>(band.quotient, params.channels);
  const Index plane = channel.quotient * params.batch_stride + channel.remainder * params.channel_stride;

  const Index length = params.y.windows.divisor * params.x.windows.divisor;
  const Index top = band.remainder * params.band_height;
  Index row_start = (band.quotient * params.y.taps + top) * params.x.taps * length;
  Index first = pack.remainder * N;
  Corners<Index, N> corners(params, first);

  for (Index i = top; i < top + params.band_height; ++i) {
    for (Index j = 0; j < params.x.taps; ++j, row_start += length) {
      if constexpr (!Aligned) {
        first = pack.remainder * N - (row_start + params.phase) % N;
        corners = Corners<Index, N>(params, first);
      }
      Pack<T, N> values;
#pragma unroll
      for (int k = 0; k < N; ++k) {
        const Index y = corners.y[k] + i * params.y.dilation;
        const Index x = corners.x[k] + j * params.x.dilation;
        const bool inside = (y < params.y.size) & (x < params.x.size);
        const Index offset = plane + y * params.y_stride + x * params.x_stride;
        // A load with no branch around it can be in flight with the others.
        const T value = images[inside ? offset : 0];
        values.v[k] = inside ? value : T{};
      }
      if (Aligned || (first < length && first + (N - 1) < length)) {
        store_pack<N>(columns + (row_start + first), values);
        continue;
      }
#pragma unroll
      for (int k = 0; k < N; ++k) {
        if (first + k < length) columns[row_start + first + k] = values.v[k];
      }
    }
  }
}

// The window whose given tap lies on a pixel, if there is one.
template <typename Index>
bool find_window(constant Sliding<Index>& axis, Index pixel, Index tap, thread Index& window) {
  const Index padded = pixel + axis.padding;
  const Index reach = tap * axis.dilation;
  const Division<Index> start = divide_by<Index>(padded - reach, axis.stride);
  window = start.quotient;
  return (padded >= reach) & (start.remainder == 0) & (window < axis.windows.divisor);
}

// A thread sums one pixel of several channels, in a fixed order.
template <typename T, typename Index>
kernel void col2im(device T* images, device const T* columns, constant Col2ImParams<Index>& params,
                   uint2 position [[thread_position_in_grid]]) {
  using Sum = opmath_t<T>;
  const Index id = flat_position<Index>(position);
  if (id >= params.threads) return;
  const Division<Index> x = divide_by<Index>(id, params.width);
  const Division<Index> y = divide_by<Index>(x.quotient, params.height);
  const Division<Index> group = divide_by<Index>(y.quotient, params.channel_groups);
  const Index first_channel = group.remainder * kCol2ImChannels;

  Index starts[kCol2ImChannels];
  Sum sums[kCol2ImChannels];
#pragma unroll
  for (uint k = 0; k < kCol2ImChannels; ++k) {
    const Index channel = min(first_channel + k, params.channels - 1);
    starts[k] = group.quotient * params.batch_stride + channel * params.y.taps * params.x.taps * params.row_stride;
    sums[k] = cast<Sum>(0);
  }

  Index window_y, window_x;
  for (Index i = 0; i < params.y.taps; ++i) {
    if (!find_window(params.y, y.remainder, i, window_y)) continue;
    for (Index j = 0; j < params.x.taps; ++j) {
      if (!find_window(params.x, x.remainder, j, window_x)) continue;
      const Index offset = (i * params.x.taps + j) * params.row_stride +
                           (window_y * params.x.windows.divisor + window_x) * params.column_stride;
#pragma unroll
      for (uint k = 0; k < kCol2ImChannels; ++k) sums[k] += cast<Sum>(load(columns + (starts[k] + offset)));
    }
  }

#pragma unroll
  for (uint k = 0; k < kCol2ImChannels; ++k) {
    if (first_channel + k >= params.channels) break;
    const Index plane = group.quotient * params.channels + first_channel + k;
    images[(plane * params.y.size + y.remainder) * params.x.size + x.remainder] = cast<T>(sums[k]);
  }
}
