// A radix select: finds the key of a given rank in each row of a contiguous [rows, length] tensor, without sorting.
//
// Each pass counts one more byte, from the most significant, of the keys that begin as the wanted one does.
// Threadgroups take a chunk of a row each, and begin by reading the digit off the counts of the pass before.

#include "kernels/common/read_ahead.h"
#include "kernels/sort/keys.h"
#include "kernels/sort/prefix.h"

struct Progress {
  ulong prefix;  // the bytes of the key that are known
  ulong rank;    // among the keys that begin with them
};

// `counts` is [passes, rows, kDigits + 1], where the last column has the NaNs, and `progress` is [passes, rows].
inline Progress progress_after(uint pass, RowChunk chunk, device const uint* counts, device Progress* progress,
                               constant SelectParams& params, threadgroup Progress& found,
                               threadgroup TeamScratch<uint>& scratch, uint tid) {
  const ulong at = pass * params.of.rows + chunk.row;
  counts += at * (kDigits + 1);
  Progress known{0, rank_for(params.of.statistic, params.of.nth, params.of.length, counts[kDigits])};
  if (pass > 0) known = progress[at - params.of.rows];
  const uint count = counts[tid];
  const uint before = group_sum(count, tid, scratch).before;
  if (known.rank - before < count) {
    const Progress next{known.prefix * kDigits + tid, known.rank - before};
    found = next;
    if (chunk.index == 0) progress[at] = next;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return found;
}

// The last pass also writes `below`, a [rows, chunks, kDigits + 1]: how many keys of the chunk are less than the one
// that each digit would complete.
template <typename T>
kernel void select_digit(device const T* input, device uint* counts, device Progress* progress, device uint* below,
                         constant SelectParams& params, constant uint& pass,
                         uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Key = key_t<T>;
  threadgroup atomic_uint local[kDigits];
  threadgroup TeamScratch<uint> scratch;
  threadgroup Progress found;
  const RowChunk chunk = chunk_of(flat_group<ulong>(group), params.chunks, params.chunk_length, params.of.length);
  if (chunk.row >= params.of.rows) return;
  atomic_store_explicit(local + tid, 0u, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const Key prefix =
      pass > 0 ? progress_after(pass - 1, chunk, counts, progress, params, found, scratch, tid).prefix : 0;

  const uint shift = 8 * (sizeof(T) - 1 - pass);
  uint nans = 0;
  uint less = 0;
  read_ahead<8>(
      tid, chunk.count, uint(kTeamGroupSize), [&](uint i) { return load(input + chunk.first + i); },
      [&](T x, uint) {
        const Key key = key_of(x, params.descending) >> shift;
        if (key / kDigits == prefix) atomic_fetch_add_explicit(local + uint(key % kDigits), 1u, memory_order_relaxed);
        less += key / kDigits < prefix;
        nans += is_nan(x);
      });
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const uint count = atomic_load_explicit(local + tid, memory_order_relaxed);
  device atomic_uint* totals =
      reinterpret_cast<device atomic_uint*>(counts) + (pass * params.of.rows + chunk.row) * (kDigits + 1);
  if (count > 0) atomic_fetch_add_explicit(totals + tid, count, memory_order_relaxed);
  nans = simd_sum(nans);
  if (pass == 0 && nans > 0 && simd_is_first()) atomic_fetch_add_explicit(totals + kDigits, nans, memory_order_relaxed);
  if (shift > 0) return;

  less = group_sum(less, tid, scratch).total;
  less += group_sum(count, tid, scratch).before;
  below += (chunk.row * params.chunks + chunk.index) * (kDigits + 1);
  below[tid] = less;
  if (tid == kDigits - 1) below[kDigits] = less + count;
}

// Writes the element of the wanted rank, or with `params.with_lesser` all up to it, in the order of their positions.
// Equal keys rank by position, as in a stable sort.
template <typename T>
kernel void gather_selected(device const T* input, device const uint* counts, device Progress* progress,
                            device const uint* below, device T* values, device long* indices,
                            constant SelectParams& params, uint3 group [[threadgroup_position_in_grid]],
                            uint tid [[thread_index_in_threadgroup]]) {
  constexpr uint kEach = kSelectRound / kTeamGroupSize;
  threadgroup TeamScratch<uint> scratch;
  threadgroup Progress found;
  const RowChunk chunk = chunk_of(flat_group<ulong>(group), params.chunks, params.chunk_length, params.of.length);
  if (chunk.row >= params.of.rows) return;
  const Progress wanted = progress_after(sizeof(T) - 1, chunk, counts, progress, params, found, scratch, tid);
  const key_t<T> limit = wanted.prefix;
  const uint last_equal = wanted.rank;

  below += chunk.row * params.chunks * (kDigits + 1) + limit % kDigits;
  const auto less_in = [&](uint other) { return below[other * (kDigits + 1)]; };
  const auto equal_in = [&](uint other) { return below[other * (kDigits + 1) + 1] - less_in(other); };
  uint less = 0;
  uint equal = 0;
  for (uint other = tid; other < chunk.index; other += kTeamGroupSize) {
    less += less_in(other);
    equal += equal_in(other);
  }
  less = group_sum(less, tid, scratch).total;
  equal = group_sum(equal, tid, scratch).total;
  const bool has_equal = equal <= last_equal && equal_in(chunk.index) > (params.with_lesser ? 0 : last_equal - equal);
  if (!has_equal && !(params.with_lesser && less_in(chunk.index) > 0)) return;

  const uint keep = params.with_lesser ? params.of.nth + 1 : 1;
  for (uint round = 0; round < chunk.count; round += kSelectRound) {
    const uint first = round + tid * kEach;
    T mine[kEach];
    uint kinds[kEach];  // 1 for a lesser key and 1 << 16 for an equal one, so that one sum counts both
    uint total = 0;
#pragma unroll
    for (uint i = 0; i < kEach; ++i) {
      mine[i] = load(input + chunk.first + min(first + i, chunk.count - 1));
      const key_t<T> key = key_of(mine[i], params.descending);
      kinds[i] = first + i < chunk.count ? uint(key < limit) | uint(key == limit) << 16 : 0;
      total += kinds[i];
    }
    GroupSum sum = group_sum(total, tid, scratch);
#pragma unroll
    for (uint i = 0; i < kEach; ++i) {
      const uint equal_before = equal + (sum.before >> 16);
      const uint slot = params.with_lesser ? less + (sum.before & 0xffff) + min(equal_before, last_equal + 1) : 0;
      const bool taken = params.with_lesser ? kinds[i] == 1 || (kinds[i] > 1 && equal_before <= last_equal)
                                            : kinds[i] > 1 && equal_before == last_equal;
      if (taken && slot < keep) {
        values[chunk.row * keep + slot] = mine[i];
        indices[chunk.row * keep + slot] = chunk.begin + first + i;
      }
      sum.before += kinds[i];
    }
    less += sum.total & 0xffff;
    equal += sum.total >> 16;
  }
}
