// Ops that number the non-zero elements of a contiguous mask. `totals` holds how many there are up to the end of each
// chunk.

#include "kernels/common/divider.h"
#include "kernels/common/team.h"
#include "kernels/common/types.h"
#include "kernels/indexing/nonzero_params.h"

// Calls emit(position in the mask, number) for each non-zero element of this SIMD group's chunk.
template <typename Index, typename Mask, typename Emit>
void each_nonzero(device const Mask* mask, device const long* totals, constant NonzeroParams& params, uint3 group,
                  uint tid, Emit emit) {
  constexpr int kAhead = 4;
  const Team<Index> team = join_team<Index>(simd_width(), group, tid);
  const Index count = params.count;
  const Index begin = team.index * kNonzeroChunk;
  if (begin >= count) return;
  const Index end = min(Index(begin + kNonzeroChunk), count);
  Index number = team.index > 0 ? Index(totals[team.index - 1]) : 0;
  for (Index base = begin; base < end; base += kAhead * team.size) {
    uint flags[kAhead];
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      const Index position = base + k * team.size + team.member;
      flags[k] = uint(cast<bool>(load(mask + min(position, end - 1)))) & uint(position < end);
    }
    // One scan serves all four: a SIMD group has too few lanes to overflow a byte.
    const uint packed = flags[0] | flags[1] << 8 | flags[2] << 16 | flags[3] << 24;
    const uint before = simd_prefix_exclusive_sum(packed);
    const uint all = simd_sum(packed);
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      const Index mine = number + (before >> 8 * k & 0xff);
      // Another thread of the program may have changed the mask since it was counted.
      if (flags[k] && mine < Index(params.found)) emit(base + k * team.size + team.member, mine);
      number += all >> 8 * k & 0xff;
    }
  }
}

// Writes coordinates as a contiguous [Rank, found].
template <typename Mask, typename Index, int Rank>
kernel void nonzero(device const Mask* mask, device const long* totals, constant NonzeroParams& params,
                    device long* coordinates, constant Divider<Index> (&sizes)[Rank],
                    uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  each_nonzero<Index>(mask, totals, params, group, tid, [&](Index position, Index number) {
#pragma unroll
    for (int dim = Rank - 1; dim > 0; --dim) {
      const Division<Index> step = divide_by<Index>(position, sizes[dim]);
      coordinates[dim * params.found + number] = step.remainder;
      position = step.quotient;
    }
    coordinates[number] = position;
  });
}

template <typename T, typename Index>
kernel void masked_select(device const bool* mask, device const long* totals, constant NonzeroParams& params,
                          device const T* input, device T* selected, uint3 group [[threadgroup_position_in_grid]],
                          uint tid [[thread_index_in_threadgroup]]) {
  each_nonzero<Index>(mask, totals, params, group, tid,
                      [&](Index position, Index number) { selected[number] = input[position]; });
}

template <typename T, typename Index>
kernel void masked_scatter(device const bool* mask, device const long* totals, constant NonzeroParams& params,
                           device const T* source, device T* target, uint3 group [[threadgroup_position_in_grid]],
                           uint tid [[thread_index_in_threadgroup]]) {
  each_nonzero<Index>(mask, totals, params, group, tid,
                      [&](Index position, Index number) { target[position] = source[number]; });
}
