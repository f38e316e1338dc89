// Parameters of kernels/copy/cat.metal.
#pragma once

#include "kernels/common/offsets.h"
#include "kernels/common/team.h"

namespace ingot {

enum : uint32_t { kCatRank = 4, kCatUnitsPerThread = 4, kCatChunk = kCatUnitsPerThread * kTeamGroupSize };

// One input, as a strided copy of units: the widest accesses that its addresses and strides allow.
struct CatPart {
  uint64_t destination;
  uint64_t source;
  Offsets<uint32_t, kCatRank, 2> offsets;
  uint32_t units;
  uint32_t unit_bytes;
  uint32_t first_chunk;  // among the chunks of all parts
};

}  // namespace ingot
