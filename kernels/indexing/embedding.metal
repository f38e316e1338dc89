// Bags of embeddings. With N > 1, the table's rows are dense and made of whole packs.

#include "kernels/common/team.h"
#include "kernels/common/types.h"
#include "kernels/device_error.h"
#include "kernels/indexing/embedding_params.h"

// Whether an index names a row other than the padding. A bad one is reported.
inline bool takes_part(long index, constant BagParams& params, device ErrorSink* errors) {
  if (ulong(index) < ulong(params.rows)) return index != params.padding_index;
  report_error(errors, ErrorCode::IndexOutOfRange, index, params.rows, 0);
  return false;
}

// A bad value is reported, and moved into the range.
inline long within(long value, long lowest, long highest, device ErrorSink* errors) {
  if (value < lowest || value > highest) report_error(errors, ErrorCode::ValueOutOfRange, value, lowest, highest);
  return clamp(value, lowest, highest);
}

// A team takes the indices from one offset to the next, and its members share the features. Where the last offset
// only ends a bag, its team marks any later indices with a bag that does not exist.
template <typename T, typename Id, int N, BagMode Mode>
kernel void embedding_bag(device T* out, device Id* bag_of, device Id* bag_sizes, device Id* max_indices,
                          device const T* table, device const Id* indices, device const Id* offsets,
                          device const T* weights, constant BagParams& params, device ErrorSink* errors,
                          uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<T>;
  const Team<long> team = join_team<long>(params.team_size, group, tid);
  const long bag = team.index;
  if (bag >= params.offsets) return;
  const long begin = within(offsets[bag], 0, bag == 0 ? 0 : params.indices, errors);
  const long end = bag + 1 < params.offsets ? within(offsets[bag + 1], begin, params.indices, errors) : params.indices;
  for (long i = begin + team.member; i < end; i += team.size) bag_of[i] = Id(bag);

  Id size = 0;
  for (long feature = team.member * N; feature < params.features && bag < params.bags; feature += team.size * N) {
    device const T* column = table + feature * params.feature_stride;
    Sum totals[N] = {};
    Id winners[N];
#pragma unroll
    for (int k = 0; k < N; ++k) winners[k] = -1;
    size = 0;
    for (long i = begin; i < end; ++i) {
      const Id index = indices[i];
      if (!takes_part(index, params, errors)) continue;
      const Pack<T, N> values = load_pack<N>(column + index * params.row_stride);
      const Sum weight = Mode == BagMode::Sum && weights ? cast<Sum>(weights[i]) : Sum(1);
#pragma unroll
      for (int k = 0; k < N; ++k) {
        const Sum value = cast<Sum>(values.v[k]);
        if constexpr (Mode != BagMode::Max) {
          totals[k] += weight * value;
        } else if (size == 0 || value > totals[k]) {
          totals[k] = value;
          winners[k] = index;
        }
      }
      ++size;
    }

    const long place = bag * params.features + feature;
    Pack<T, N> results;
#pragma unroll
    for (int k = 0; k < N; ++k) {
      results.v[k] = cast<T>(Mode == BagMode::Mean && size > 0 ? totals[k] / Sum(size) : totals[k]);
      if constexpr (Mode == BagMode::Max) max_indices[place + k] = winners[k];
    }
    store_pack<N>(out + place, results);
  }
  if (team.member == 0) bag_sizes[bag] = size;
}

// A team finds the gradient of one index's weight: the dot product of its row and its bag's gradient.
template <typename T, typename Id, int N>
kernel void sample_weight_gradients(device T* out, device const T* grad, device const T* table,
                                    device const Id* indices, device const Id* bag_of, constant BagParams& params,
                                    device ErrorSink* errors, uint3 group [[threadgroup_position_in_grid]],
                                    uint tid [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<T>;
  threadgroup TeamScratch<Sum> scratch;
  const Team<long> team = join_team<long>(params.team_size, group, tid);
  const bool is_inactive = team.index >= params.indices;
  Sum sum = 0;
  if (!is_inactive) {
    const long index = indices[team.index], bag = bag_of[team.index];
    const long features = takes_part(index, params, errors) && ulong(bag) < ulong(params.bags) ? params.features : 0;
    for (long feature = team.member * N; feature < features; feature += team.size * N) {
      const Pack<T, N> row = load_pack<N>(table + (index * params.row_stride + feature * params.feature_stride));
      const Pack<T, N> slope = load_pack<N>(grad + (bag * params.features + feature));
#pragma unroll
      for (int k = 0; k < N; ++k) sum += cast<Sum>(row.v[k]) * cast<Sum>(slope.v[k]);
    }
  }
  sum = team_sum(team, sum, scratch);
  if (!is_inactive && team.member == 0) out[team.index] = cast<T>(sum);
}
