#pragma once

#include "kernels/common/shared.h"

namespace ingot {

// The input is a contiguous [samples / inner, classes, inner].
struct NllLossParams {
  int64_t samples;
  int64_t classes;
  int64_t inner;
  int64_t ignore_index;
};

}  // namespace ingot
