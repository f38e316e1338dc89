// For kernels in which a threadgroup takes a chunk of a row, and numbers what it finds there.
#pragma once

#include "kernels/common/team.h"

struct RowChunk {
  ulong row;    // the last threadgroups may be past the last row
  uint index;   // among the row's chunks
  uint begin;   // in the row
  ulong first;  // in the tensor
  uint count;
};

inline RowChunk chunk_of(ulong group, uint chunks, uint size, uint length) {
  const ulong row = group / chunks;
  const uint index = group - row * chunks;
  return {row, index, index * size, row * length + index * size, min(size, length - index * size)};
}

struct GroupSum {
  uint before;  // over the threads before this one
  uint total;
};

// All threads of the threadgroup must call it. It ends in a barrier.
inline GroupSum group_sum(uint value, uint tid, threadgroup TeamScratch<uint>& scratch) {
  const uint width = simd_width();
  GroupSum sum{simd_prefix_exclusive_sum(value), 0};
  if (tid % width == width - 1) scratch.values[tid / width] = sum.before + value;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (uint part = 0; part < kTeamGroupSize / width; ++part) {
    const uint total = scratch.values[part];
    sum.before += part < tid / width ? total : 0;
    sum.total += total;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return sum;
}
