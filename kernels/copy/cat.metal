// Copies all the inputs of `cat` in one launch. Each threadgroup takes one chunk of one part.
#include "kernels/common/multi_tensor.h"
#include "kernels/copy/cat_params.h"

template <typename Unit>
void copy_units(constant CatPart& part, uint first) {
  Unit values[kCatUnitsPerThread];
  uint places[kCatUnitsPerThread];
#pragma unroll
  for (uint i = 0; i < kCatUnitsPerThread; ++i) {
    // Units past the end repeat the last one, so that no load waits for a branch.
    const Located<uint, 2> unit = locate(part.offsets, min(first + i * kTeamGroupSize, part.units - 1));
    places[i] = unit.at[0];
    values[i] = reinterpret_cast<device const Unit*>(part.source)[unit.at[1]];
  }
#pragma unroll
  for (uint i = 0; i < kCatUnitsPerThread; ++i) {
    if (first + i * kTeamGroupSize < part.units)
      reinterpret_cast<device Unit*>(part.destination)[places[i]] = values[i];
  }
}

inline void copy_chunk(constant CatPart& part, uint chunk, uint tid) {
  const ulong first = ulong(chunk - part.first_chunk) * kCatChunk + tid;
  if (first >= part.units) return;
  switch (part.unit_bytes) {
    case 16: return copy_units<uint4>(part, first);
    case 8: return copy_units<uint2>(part, first);
    case 4: return copy_units<uint>(part, first);
    case 2: return copy_units<ushort>(part, first);
    default: return copy_units<uchar>(part, first);
  }
}

kernel void cat(constant CatPart* parts, constant uint& count, uint3 group [[threadgroup_position_in_grid]],
                uint tid [[thread_index_in_threadgroup]]) {
  const uint chunk = flat_group<uint>(group);
  const auto first_chunk = [](constant CatPart& part) { return part.first_chunk; };
  copy_chunk(parts[find_owner(parts, count, chunk, first_chunk)], chunk, tid);
}
