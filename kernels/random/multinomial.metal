#include "kernels/common/search.h"
#include "kernels/common/types.h"
#include "kernels/device_error.h"

// Checks each row's minimum and maximum, which are NaN if any probability is.
template <typename T>
kernel void check_probabilities(device const T* lowest, device const T* highest, device ErrorSink* errors,
                                uint row [[thread_position_in_grid]]) {
  if (!(lowest[row] >= 0 && highest[row] > 0 && highest[row] < greatest<T>())) {
    report_error(errors, ErrorCode::InvalidProbabilities);
  }
}

// Turns draws from [0, 1) into categories. The grid is samples by rows.
template <typename T>
kernel void find_categories(device const T* probabilities, device const T* cumulative, device const T* draws,
                            device long* samples, constant uint& categories, uint2 position [[thread_position_in_grid]],
                            uint2 grid [[threads_per_grid]]) {
  const ulong row = ulong(position.y) * categories;
  const ulong sample = ulong(position.y) * grid.x + position.x;
  const T target = draws[sample] * cumulative[row + categories - 1];
  uint low = partition_point(0u, categories - 1, [&](uint i) { return !(cumulative[row + i] > target); });
  // A parallel scan rounds each prefix differently, so it can rise at a category that must never be drawn.
  while (low > 0 && probabilities[row + low] == 0) --low;
  samples[sample] = low;
}
