#pragma once

#include "kernels/common/divider.h"
#include "kernels/common/real_argument.h"

namespace ingot {

template <typename Index>
struct FractionalAxis {
  RealArgument stride;  // on average
  Divider<Index> output;
  Index input;
  Index taps;
  Index sample;  // which of a plane's random numbers shifts the windows
};

// Tensors are a contiguous [planes, depth, height, width]. Images have a depth of 1.
template <typename Index>
struct FractionalParams {
  FractionalAxis<Index> axes[3];
  Index threads;
  Index samples;  // for each plane
};

}  // namespace ingot
