// Histograms. A rule gives the bin of each sample, or -1 for one that is outside all bins.

#include "kernels/common/numeric.h"
#include "kernels/common/search.h"
#include "kernels/common/team.h"
#include "kernels/reduce/histogram_params.h"

template <typename T>
struct ByValue {
  using Argument = uint;  // unused

  static long bin(device const T* samples, ulong i, device const T*, constant Argument&, long bins) {
    const long value = samples[i];
    return value < bins ? value : -1;
  }
};

// Bins of one width. The last holds its upper end too.
template <typename T>
struct ByDivision {
  using A = accumulate_t<T>;
  using Argument = Interval<A>;

  static long bin(device const T* samples, ulong i, device const T*, constant Argument& range, long bins) {
    const A x = cast<A>(samples[i]);
    if (!(x >= range.low && x <= range.high)) return -1;
    return clamp(long((x - range.low) * A(bins) / (range.high - range.low)), 0L, bins - 1);
  }
};

// A sample has a coordinate for each axis. `edges` has those of one axis after another.
template <typename T>
struct ByEdges {
  using Argument = HistogramAxes;

  static long bin(device const T* samples, ulong i, device const T* edges, constant Argument& axes, long) {
    long bin = 0;
    for (uint axis = 0; axis < axes.count; ++axis) {
      const auto x = cast<opmath_t<T>>(samples[i * axes.count + axis]);
      const auto edge = [&](uint k) { return cast<opmath_t<T>>(edges[k]); };
      const uint bins = axes.bins[axis];
      if (!(x >= edge(0) && x <= edge(bins))) return -1;
      bin = bin * bins + min(partition_point(0u, bins + 1, [&](uint k) { return !(x < edge(k)); }), bins) - 1;
      edges += bins + 1;
    }
    return bin;
  }
};

// In two halves, because not every device has 64-bit atomics.
inline void add_count(device long* total, uint count) {
  device atomic_uint* halves = reinterpret_cast<device atomic_uint*>(total);
  if (atomic_fetch_add_explicit(halves, count, memory_order_relaxed) > ~count) {
    atomic_fetch_add_explicit(halves + 1, 1u, memory_order_relaxed);
  }
}

// A threadgroup counts a chunk of the samples: in its own memory first, if the bins fit.
template <template <typename> class Rule, typename T>
kernel void count_samples(device long* counts, device const T* samples, device const T* edges,
                          constant HistogramParams& params, constant typename Rule<T>::Argument& argument,
                          uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint local[kMaxLocalBins];
  const uint local_bins = params.bins <= kMaxLocalBins ? params.bins : 0;
  for (uint bin = tid; bin < local_bins; bin += kTeamGroupSize)
    atomic_store_explicit(local + bin, 0u, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const ulong begin = flat_group<ulong>(group) * params.chunk;
  const ulong end = min(begin + params.chunk, params.samples);
  for (ulong i = begin + tid; i < end; i += kTeamGroupSize) {
    const long bin = Rule<T>::bin(samples, i, edges, argument, params.bins);
    if (bin < 0) continue;
    if (local_bins > 0) {
      atomic_fetch_add_explicit(local + uint(bin), 1u, memory_order_relaxed);
    } else {
      add_count(counts + bin, 1);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (uint bin = tid; bin < local_bins; bin += kTeamGroupSize) {
    const uint count = atomic_load_explicit(local + bin, memory_order_relaxed);
    if (count > 0) add_count(counts + bin, count);
  }
}

// Where each sample's weight goes in a [copies, bins + 1] table, whose last column takes those outside. Neighbours use
// different copies, so that few atomic additions contend and each sum is short.
template <template <typename> class Rule, typename T>
kernel void place_samples(device long* places, device const T* samples, device const T* edges,
                          constant HistogramParams& params, constant typename Rule<T>::Argument& argument,
                          uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const ulong i = flat_group<ulong>(group) * kTeamGroupSize + tid;
  if (i >= params.samples) return;
  const long bin = Rule<T>::bin(samples, i, edges, argument, params.bins);
  places[i] = (i & (params.copies - 1)) * (params.bins + 1) + (bin < 0 ? params.bins : bin);
}
