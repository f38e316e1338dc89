// Order statistics (kthvalue, median) and the mode, of rows that are already sorted.

#include "kernels/common/search.h"
#include "kernels/sort/keys.h"

template <typename T>
kernel void pick_statistic(device const T* sorted, device const long* order, device T* values, device long* indices,
                           constant StatisticParams& params, uint3 group [[threadgroup_position_in_grid]],
                           uint tid [[thread_index_in_threadgroup]]) {
  const ulong row = flat_group<ulong>(group) * kTeamGroupSize + tid;
  if (row >= params.rows) return;
  const ulong first = row * params.length;
  uint numbers = params.length;
  if (kIsFloat<T> && params.statistic != Statistic::Nth) {
    numbers = partition_point(0u, numbers, [&](uint i) { return !is_nan<T>(sorted[first + i]); });
  }
  const ulong chosen = first + rank_for(params.statistic, params.nth, params.length, params.length - numbers);
  values[row] = sorted[chosen];
  indices[row] = order[chosen];
}

// The length of a run of equal values at its last element, and 0 elsewhere. Each NaN is a run of its own.
template <typename T>
kernel void run_lengths(device const T* sorted, device int* lengths, constant ulong& count, constant uint& length,
                        uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const ulong index = flat_group<ulong>(group) * kTeamGroupSize + tid;
  if (index >= count) return;
  const uint position = index % length;
  device const T* row = sorted + (index - position);
  const T value = load(row + position);
  const auto differs = [&](uint i) { return is_nan(value) || key_of(load(row + i)) != key_of(value); };
  int run = 0;
  if (position + 1 == length || differs(position + 1)) {
    run = position == 0 || differs(position - 1) ? 1 : position + 1 - partition_point(0u, position, differs);
  }
  lengths[index] = run;
}
