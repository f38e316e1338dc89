#include "kernels/common/complex.h"
#include "kernels/common/flat_grid.h"
#include "kernels/common/offsets.h"

// `steps` are the strides between the three components, of the result and the two operands.
template <typename T, typename Index, int Rank>
kernel void cross_product(device T* out, device const T* a, device const T* b, constant long& count,
                          constant Offsets<Index, Rank, 3>& offsets, constant array<long, 3>& steps,
                          uint2 position [[thread_position_in_grid]]) {
  const Index vector = flat_position<Index>(position);
  if (long(vector) >= count) return;
  const Located<Index, 3> start = locate(offsets, vector);
  opmath_t<T> x[3], y[3];
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    x[i] = cast<opmath_t<T>>(load(a + start.at[1] + i * steps[1]));
    y[i] = cast<opmath_t<T>>(load(b + start.at[2] + i * steps[2]));
  }
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    // Separate statements are not fused, so a vector's product with itself is exactly zero.
    const auto forward = x[(i + 1) % 3] * y[(i + 2) % 3];
    const auto backward = x[(i + 2) % 3] * y[(i + 1) % 3];
    out[start.at[0] + i * steps[0]] = cast<T>(forward - backward);
  }
}
