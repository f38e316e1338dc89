// Copies between tensors that are contiguous along different axes, where an elementwise kernel would waste most of each
// memory transaction on one side.
#pragma once

#include "backend/aten.h"

namespace ingot {

// Copies the iterator's input to its output, read as `from` and cast to `to`, and returns true, if that is such a copy.
bool try_transposing_copy(const TensorIteratorBase& iter, ScalarType from, ScalarType to);

}  // namespace ingot
