#pragma once

#include "kernels/common/real_argument.h"

namespace ingot {

// The scores are a contiguous [samples, classes].
struct MarginLossParams {
  int64_t samples;
  int64_t classes;
  int64_t divisor;  // of the gradient
  RealArgument margin;
  uint32_t squared;
  uint32_t grad_stride;
  uint32_t team_size;
};

}  // namespace ingot
