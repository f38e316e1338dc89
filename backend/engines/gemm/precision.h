#pragma once

#include "backend/aten.h"

namespace ingot {

// With `High`, floats may be split into two 16-bit parts and multiplied on tensor cores.
enum class Precision : uint8_t { Highest, High };

// `High` for float, where PyTorch's settings would let CUDA use TF32.
Precision matmul_precision(ScalarType dtype);
Precision convolution_precision(ScalarType dtype);
Precision recurrent_precision(ScalarType dtype);

}  // namespace ingot
