// How the elementwise engine divides its work. The iteration space is rows along its fastest axis, and a thread takes
// one chunk of a few elements of one row.
#pragma once

#include "kernels/common/divider.h"

namespace ingot {

// How a thread accesses its chunk of a tensor.
enum class AccessPattern : uint8_t {
  Vector,     // one vector load or store
  Broadcast,  // one element, broadcast along the row
  Strided,    // an access for each element
};

template <typename Index, int Tensors>
struct Rows {
  Divider<Index> chunks;  // in a row
  Index threads;
  Index length;
  Index shift;             // elements by which the first chunk starts before the row, to align the output
  Index strides[Tensors];  // along a row
};

}  // namespace ingot
