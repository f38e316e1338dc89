// Parameters of kernels/indexing/embedding.metal.
#pragma once

#include "kernels/common/shared.h"

namespace ingot {

// The values are PyTorch's.
enum class BagMode : uint8_t { Sum, Mean, Max };

struct BagParams {
  int64_t indices;
  int64_t offsets;
  int64_t bags;  // as many as offsets, or one fewer
  int64_t rows;  // of the table
  int64_t features;
  int64_t row_stride;
  int64_t feature_stride;
  int64_t padding_index;  // negative for none
  uint32_t team_size;
};

}  // namespace ingot
