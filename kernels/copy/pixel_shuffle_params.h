// Parameters of kernels/copy/pixel_shuffle.metal.
#pragma once

#include "kernels/common/divider.h"

namespace ingot {

// Strides are those of the input, in elements. The output is contiguous.
template <typename Index>
struct PixelShuffleParams {
  Divider<Index> packs;  // in a row of the output
  Divider<Index> factor;
  Index threads;
  Index channel_stride;
  Index x_stride;
};

}  // namespace ingot
