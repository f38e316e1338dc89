// Parameters of kernels/conv/im2col.metal.
#pragma once

#include "kernels/common/divider.h"

namespace ingot {

// How windows slide along the height or the width of an image.
template <typename Index>
struct Sliding {
  Index size;  // of the image
  Index taps;  // of a window
  Index dilation;
  Index padding;
  Divider<Index> stride;
  Divider<Index> windows;
};

// Strides are those of the input, in elements. Outputs are contiguous.
template <typename Index>
struct Im2ColParams {
  Sliding<Index> y;
  Sliding<Index> x;
  Index threads;
  Divider<Index> packs;  // in a row of the output
  Divider<Index> bands;  // a band is the rows of a window that one thread copies
  Divider<Index> channels;
  Index band_height;
  Index phase;  // where in a pack the output starts
  Index batch_stride;
  Index channel_stride;
  Index y_stride;
  Index x_stride;
};

enum : uint32_t { kCol2ImChannels = 4 };  // for each thread

template <typename Index>
struct Col2ImParams {
  Sliding<Index> y;
  Sliding<Index> x;
  Index threads;
  Divider<Index> width;
  Divider<Index> height;
  Divider<Index> channel_groups;
  Index channels;
  Index batch_stride;
  Index row_stride;
  Index column_stride;
};

}  // namespace ingot
