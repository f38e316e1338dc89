#pragma once

#include "kernels/common/shared.h"

namespace ingot {

// One indexed axis of a table.
struct SubscriptParams {
  uint64_t count;  // positions in the launch
  int64_t size;
  int64_t stride;
  int32_t dim;
  uint32_t wraps;  // whether negative indices count from the end
};

enum : uint32_t { kSegmentBlock = 32 };

struct SegmentParams {
  uint64_t count;  // of keys
  uint64_t slice;  // elements for each key
  uint64_t rows;   // of values to add
};

}  // namespace ingot
