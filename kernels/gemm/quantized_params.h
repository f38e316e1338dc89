#pragma once

#include "kernels/common/shared.h"

namespace ingot {

enum : uint32_t { kQuantizedColumns = 4 };  // of the result, for a team

// A contiguous [m, k] times the transpose of quantized weights [n, k].
struct QuantizedParams {
  uint32_t m;
  uint32_t n;
  uint32_t k;
  uint32_t group_shift;  // log2 of how many weights share a scale, for 4 bits
  uint32_t team_size;
};

}  // namespace ingot
