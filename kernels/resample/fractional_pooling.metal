// Each plane has windows of its own, so unlike in the resample engine a thread takes only one.
#include "kernels/common/flat_grid.h"
#include "kernels/common/numeric.h"
#include "kernels/resample/fractional_pooling_params.h"

template <typename T, typename Index>
Index window_start(FractionalAxis<Index> axis, Index output, T sample) {
  const Index last = axis.input - axis.taps;
  if (output + 1 == axis.output.divisor) return last;
  const T stride = real_value<T>(axis.stride);
  const T start = trunc((T(output) + sample) * stride) - trunc(sample * stride);
  return start > 0 ? min(Index(min(start, T(last))), last) : 0;  // also for a sample that is not in [0, 1)
}

// As in PyTorch, the first of equal values wins, and the last NaN.
template <typename X, typename Index>
kernel void fractional_max_pool(device const X* input, device const X* samples, device X* output, device long* indices,
                                constant FractionalParams<Index>& params, uint2 position [[thread_position_in_grid]]) {
  using T = opmath_t<X>;
  const Index id = flat_position<Index>(position);
  if (id >= params.threads) return;
  Index at[3];
  Index plane = id;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    const Division<Index> step = divide_by<Index>(plane, params.axes[axis].output);
    at[axis] = step.remainder;
    plane = step.quotient;
  }
  Index first = 0;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    const FractionalAxis<Index> along = params.axes[axis];
    first =
        first * along.input + window_start(along, at[axis], cast<T>(samples[plane * params.samples + along.sample]));
  }

  const Index height = params.axes[1].input;
  const Index width = params.axes[2].input;
  input += plane * params.axes[0].input * height * width;
  T best = least<T>();
  Index where = first;
  for (Index z = 0; z < params.axes[0].taps; ++z) {
    for (Index y = 0; y < params.axes[1].taps; ++y) {
      for (Index x = 0; x < params.axes[2].taps; ++x) {
        const Index tap = first + (z * height + y) * width + x;
        const T value = cast<T>(input[tap]);
        const bool wins = (value > best) | is_nan(value);
        best = wins ? value : best;
        where = wins ? tap : where;
      }
    }
  }
  output[id] = cast<X>(best);
  indices[id] = where;
}
