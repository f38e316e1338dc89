#pragma once

#include "kernels/common/divider.h"

namespace ingot {

// The values are PyTorch's.
enum class GridPadding : uint32_t { Zeros, Border, Reflection };  // NOLINT(performance-enum-size): shared with kernels

// Spatial axes are in the order of a grid's coordinates, from the last. The grid, the output and its gradient are
// contiguous.
template <typename Index>
struct GridSamplerParams {
  Divider<Index> points;  // of one image's grid
  Divider<Index> splits;  // of the channels
  Index threads;
  Index channels;
  Index channels_per_thread;
  Index batch_stride;
  Index channel_stride;
  Index sizes[3];
  Index strides[3];
  GridPadding padding;
  uint32_t align_corners;
};

}  // namespace ingot
