// The tiles (kernels/gemm/tile_share.h) that a device can multiply in.
#pragma once

#include <string>
#include <vector>

#include "backend/launch/launch.h"
#include "runtime/device/device_profile.h"

namespace ingot {

// With `High`, floats may be split into two 16-bit parts, and multiplied on cooperative matrices.
enum class Precision : uint8_t { Highest, High };

struct Tiling {
  std::string type;  // in Metal, such as "PlainTiles<float, 128, 128, 8, 16, 16>"
  int64_t rows, columns, depth, threads;
  bool takes_ragged;
  TileCost cost;
};

// At least one of them takes ragged operands. They are never freed, so a type can be a template argument.
const std::vector<Tiling>& tilings_for(ScalarType dtype, Precision precision);

// `High` for float, where PyTorch's settings would let CUDA use TF32.
Precision matmul_precision(ScalarType dtype);
Precision convolution_precision(ScalarType dtype);

// The largest shape of simdgroup matrices that sums this dtype in float, or null.
const MatrixShape* best_matrix_shape(ScalarType dtype);

// Tiles are slow on a device that is a CPU, where a barrier switches coroutines.
bool prefers_direct_products();

}  // namespace ingot
