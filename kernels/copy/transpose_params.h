#pragma once

#include "kernels/common/divider.h"

namespace ingot {

// The destination is contiguous along x, and the source along y.
template <typename Index>
struct TransposeParams {
  Divider<Index> tiles_x;
  Divider<Index> tiles_y;
  Index tiles;
  Index size_x;
  Index size_y;
  Index source_stride_x;
  Index destination_stride_y;
};

}  // namespace ingot
