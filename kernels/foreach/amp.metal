// GradScaler's two ops.

#include "kernels/common/multi_tensor.h"

template <typename T>
kernel void unscale(device const TensorEntry* table, constant TensorTableSize& size, device float* found_inf,
                    device const float* inverse_scale, uint3 group [[threadgroup_position_in_grid]],
                    uint tid [[thread_index_in_threadgroup]]) {
  const opmath_t<T> factor = *inverse_scale;
  bool finite = true;
  for_each_place<T>(find_chunk(table, size, flat_group<uint>(group)), tid, [&](auto place) {
    auto values = place.template read<T>(0);
#pragma unroll
    for (int k = 0; k < decltype(place)::kCount; ++k) {
      finite &= isfinite(values.v[k]);
      values.v[k] *= factor;
    }
    // A factor of 1 is how GradScaler asks for the check alone.
    if (factor != 1) place.template write<T>(0, values);
  });
  if (!finite) *found_inf = 1;
}

kernel void update_scale(device float* scale, device int* good_steps, device const float* found_inf,
                         constant float& growth, constant float& backoff, constant int& interval) {
  if (*found_inf != 0) {
    *scale *= backoff;
    *good_steps = 0;
  } else if (++*good_steps == interval) {
    if (isfinite(*scale * growth)) *scale *= growth;
    *good_steps = 0;
  }
}
