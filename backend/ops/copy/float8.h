// Casts to and from the 8-bit floats, which kernels have no type for.
#pragma once

#include "backend/aten.h"

namespace ingot {

// One of the two is such a float. The source broadcasts, and shares no memory with the destination.
void cast_float8(const Tensor& destination, const Tensor& source);

}  // namespace ingot
