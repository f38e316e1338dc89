#pragma once

#include "kernels/common/real_argument.h"

namespace ingot {

// The data is a contiguous [outer, length, inner], the offsets are [outer, segments + 1] and the results are
// [outer, segments, inner].
struct SegmentReduceParams {
  uint64_t results;
  int64_t length;
  uint64_t segments;
  uint64_t inner;
  RealArgument initial;
  uint32_t has_initial;
  uint32_t team_size;
};

}  // namespace ingot
