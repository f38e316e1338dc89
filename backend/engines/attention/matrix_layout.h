// Finds which lane holds which element of a cooperative matrix. See kernels/attention/matrix_layout.h.
#pragma once

#include <optional>

#include "backend/aten.h"

namespace ingot {

struct MatrixLayout {
  uint32_t side;
  uint32_t digits;
  bool in_registers;  // whether operands are laid out like accumulators
};

// Waits for the device. Empty if it has no square matrices of this dtype whose layout the kernels can express.
std::optional<MatrixLayout> probe_layout(ScalarType dtype);

}  // namespace ingot
