#pragma once

#include "kernels/common/shared.h"

namespace ingot {

struct SparseProductParams {
  uint64_t rows, depth, packs;  // the last counts a dense row's accesses
  uint64_t entries;
  uint32_t team_size;
};

}  // namespace ingot
