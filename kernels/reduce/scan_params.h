#pragma once

#include "kernels/common/shared.h"

namespace ingot {

// The tensors are contiguous [outer, length, inner], and the middle axis is cut into chunks.
struct ScanParams {
  uint64_t workers;  // teams along rows, threads down columns
  uint64_t length;
  uint64_t inner;
  uint64_t chunk_length;
  uint32_t chunks;
  uint32_t team_size;
};

}  // namespace ingot
