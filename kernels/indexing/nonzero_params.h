#pragma once

#include "kernels/common/shared.h"

namespace ingot {

enum : uint32_t { kNonzeroChunk = 1024 };  // elements for one SIMD group

struct NonzeroParams {
  uint64_t count;  // elements of the mask
  uint64_t found;  // those that are not zero
};

}  // namespace ingot
