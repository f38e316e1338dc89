// A thread takes one point of the grid, finds its taps along each axis, and applies them to a run of channels.
// `Taps` is 1 for the nearest pixel, 2 for linear and 4 for cubic interpolation.
#include "kernels/common/atomic.h"
#include "kernels/common/flat_grid.h"
#include "kernels/resample/cubic.h"
#include "kernels/resample/grid_sampler_params.h"

// In pixels, with its derivative by the grid's coordinate.
template <typename T>
struct Position {
  T at;
  T slope;
};

template <typename T>
Position<T> pad(Position<T> p, T size, GridPadding padding, bool align_corners) {
  if (padding == GridPadding::Zeros) return p;
  if (padding == GridPadding::Reflection) {
    const T edge = align_corners ? 0.0f : -0.5f;
    const T span = align_corners ? size - 1 : size;
    const T phase = fmod(abs(p.at - edge), 2 * span);
    const bool returning = phase >= span;
    p = {(returning ? 2 * span - phase : phase) + edge, returning != (p.at < edge) ? -p.slope : p.slope};
  }
  if (!(p.at > 0)) return {0, 0};
  if (p.at >= size - 1) return {size - 1, 0};
  return p;
}

template <typename T, int Taps, typename Index>
struct AxisTaps {
  Index offsets[Taps];  // 0 for a tap outside the image
  bool inside[Taps];
  T weights[Taps];
  T slopes[Taps];  // of the weights

  void find(T coordinate, int axis, constant GridSamplerParams<Index>& params) {
    const T size = T(params.sizes[axis]);
    const auto padded = [&](Position<T> p) { return pad(p, size, params.padding, params.align_corners != 0); };
    const T scale = (params.align_corners ? size - 1 : size) / 2;
    Position<T> p{(coordinate + 1) * scale - (params.align_corners ? 0.0f : 0.5f), scale};
    // Cubic interpolation pads each tap instead. As on CUDA, the others take what is not finite to be outside.
    if constexpr (Taps < 4) {
      p = padded(p);
      if (!isfinite(p.at)) p.at = -2;
    }
    const T pixel = Taps == 1 ? rint(p.at) : floor(p.at);
    const T fraction = p.at - pixel;
#pragma unroll
    for (int tap = 0; tap < Taps; ++tap) {
      const int step = tap - (Taps - 1) / 2;
      const T source = Taps == 4 ? padded({pixel + step, 0}).at : pixel + step;
      inside[tap] = source >= 0 && source < size;
      offsets[tap] = inside[tap] ? min(Index(source), params.sizes[axis] - 1) * params.strides[axis] : 0;
      const T distance = step > 0 ? step - fraction : fraction - step;
      const T falling = Taps == 1 ? T(0) : Taps == 2 ? T(-1) : cubic_slope(distance, T(-0.75f));
      weights[tap] = Taps == 1 ? T(1) : Taps == 2 ? (tap == 0 ? 1 - fraction : fraction) : cubic(distance, T(-0.75f));
      slopes[tap] = (step > 0 ? -falling : falling) * p.slope;
    }
  }
};

template <typename T, int Rank, typename Index>
struct Corner {
  Index offset;
  bool inside;
  T weight;
  T slopes[Rank];
};

template <typename T, int Rank, int Taps, typename Index>
struct Point {
  static constexpr int kCorners = Taps * Taps * (Rank == 3 ? Taps : 1);

  AxisTaps<T, Taps, Index> axes[Rank];
  Index number;  // in the whole grid
  Index first_channel;
  Index end_channel;
  Index input;   // the offset of channel 0
  Index output;  // the same

  template <typename X>
  Point(device const X* grid, constant GridSamplerParams<Index>& params, Index id) {
    const Division<Index> point = divide_by<Index>(id, params.points);
    const Division<Index> split = divide_by<Index>(point.quotient, params.splits);
    number = split.quotient * params.points.divisor + point.remainder;
    first_channel = split.remainder * params.channels_per_thread;
    end_channel = min(first_channel + params.channels_per_thread, Index(params.channels));
    input = split.quotient * params.batch_stride;
    output = split.quotient * params.channels * params.points.divisor + point.remainder;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) axes[axis].find(cast<T>(grid[number * Rank + axis]), axis, params);
  }

  template <typename Visit>
  void each_corner(Visit visit) const {
#pragma unroll
    for (int i = 0; i < kCorners; ++i) {
      Corner<T, Rank, Index> corner{0, true, 1, {}};
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis) {
        const int tap = i / (axis == 0 ? 1 : axis == 1 ? Taps : Taps * Taps) % Taps;
        corner.offset += axes[axis].offsets[tap];
        corner.inside &= axes[axis].inside[tap];
#pragma unroll
        for (int other = 0; other < Rank; ++other) {
          if (other < axis) corner.slopes[other] *= axes[axis].weights[tap];
        }
        corner.slopes[axis] = corner.weight * axes[axis].slopes[tap];
        corner.weight *= axes[axis].weights[tap];
      }
      visit(corner);
    }
  }
};

template <typename X, int Rank, int Taps, typename Index>
kernel void grid_sample(device const X* input, device const X* grid, device X* output,
                        constant GridSamplerParams<Index>& params, uint2 position [[thread_position_in_grid]]) {
  using T = opmath_t<X>;
  const Index id = flat_position<Index>(position);
  if (id >= params.threads) return;
  const Point<T, Rank, Taps, Index> point(grid, params, id);
  for (Index channel = point.first_channel; channel < point.end_channel; ++channel) {
    const Index plane = point.input + channel * params.channel_stride;
    T sum = 0;
    point.each_corner([&](auto corner) {
      const T value = cast<T>(input[plane + corner.offset]);
      sum += (corner.inside ? value : T(0)) * corner.weight;
    });
    output[point.output + channel * params.points.divisor] = cast<X>(sum);
  }
}

// A thread takes every channel. `grad_input` has the input's strides and starts as zeros, or is null.
template <typename X, int Rank, int Taps, typename Index>
kernel void grid_sample_backward(device const X* grad_output, device const X* input, device const X* grid,
                                 device opmath_t<X>* grad_input, device X* grad_grid,
                                 constant GridSamplerParams<Index>& params,
                                 uint2 position [[thread_position_in_grid]]) {
  using T = opmath_t<X>;
  const Index id = flat_position<Index>(position);
  if (id >= params.threads) return;
  const Point<T, Rank, Taps, Index> point(grid, params, id);
  T sums[Rank] = {};
  for (Index channel = 0; channel < params.channels; ++channel) {
    const Index plane = point.input + channel * params.channel_stride;
    const T grad = cast<T>(grad_output[point.output + channel * params.points.divisor]);
    if constexpr (Taps > 1) {
      T slopes[Rank] = {};
      point.each_corner([&](auto corner) {
        const T value = cast<T>(input[plane + corner.offset]);
#pragma unroll
        for (int axis = 0; axis < Rank; ++axis) slopes[axis] += (corner.inside ? value : T(0)) * corner.slopes[axis];
      });
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis) sums[axis] += slopes[axis] * grad;
    }
    if (!grad_input) continue;
    point.each_corner([&](auto corner) {
      if (corner.inside) atomic_add(grad_input + (plane + corner.offset), grad * corner.weight);
    });
  }
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) grad_grid[point.number * Rank + axis] = cast<X>(sums[axis]);
}
