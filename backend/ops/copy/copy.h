#pragma once

#include "backend/aten.h"

namespace ingot {

// `Tensor.copy_` without the dispatcher, for any pair of tensors of which one or both are on an Ingot device.
void copy(const Tensor& destination, const Tensor& source, bool non_blocking = false);

}  // namespace ingot
