#include "kernels/common/complex.h"
#include "kernels/common/divider.h"
#include "kernels/common/flat_grid.h"

// Sums overlapping windows. `out` is [outer, length, inner] and `windows` is [outer, window_count, inner, size].
template <typename T, typename Index>
kernel void unfold_backward(device T* out, device const T* windows, constant Index& count,
                            constant Divider<Index>& inner, constant Divider<Index>& length,
                            constant Divider<Index>& step, constant Index& window_count, constant Index& size,
                            uint2 position [[thread_position_in_grid]]) {
  const Index id = flat_position<Index>(position);
  if (id >= count) return;
  const Division<Index> across = divide_by<Index>(id, inner);
  const Division<Index> down = divide_by<Index>(across.quotient, length);
  const Index x = down.remainder;
  const Index first = x < size ? 0 : divide_by<Index>(x - size, step).quotient + 1;
  const Index end = min(Index(divide_by<Index>(x, step).quotient + 1), Index(window_count));
  accumulate_t<T> sum = cast<accumulate_t<T>>(0);
  for (Index w = first; w < end; ++w) {
    const Index start = ((down.quotient * window_count + w) * inner.divisor + across.remainder) * size;
    sum += cast<accumulate_t<T>>(load(windows + start + (x - w * step.divisor)));
  }
  out[id] = cast<T>(sum);
}
