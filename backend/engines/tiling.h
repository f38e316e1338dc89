// Chooses how a product is cut into tiles (kernels/matmul/tile_share.h), from the device's features and the sizes.
#pragma once

#include <string>

#include "backend/launch/launch.h"

namespace ingot {

// `batch` results of m x n sums, each of k terms.
struct ProductShape {
  int64_t batch, m, n, k;
  bool ragged = false;  // whether an operand's lines are not whole, aligned packs
};

// Speeds are the TFLOP/s of an H100.
struct TileCost {
  double speed;        // on a core that has several threadgroups to run
  double speed_alone;  // on a core that has one, and so nothing to do during its waits
  double overhead;     // of filling the pipeline and writing the sums, in terms
};

struct Tiling {
  std::string type;  // in Metal, such as "PlainTiles<float, 128, 128, 8, 16, 16>"
  int64_t rows, columns, depth, threads;
  bool takes_ragged;
  TileCost cost;
};

// A long sum into few tiles is shared among threadgroups, whose results a second launch adds up.
struct Split {
  int64_t count;
  int64_t terms;  // in each but the last, and a multiple of every tiling's depth
};

struct TilePlan {
  const Tiling* tiling;  // never freed, so its type can be a template argument
  Split split;

  int64_t tiles(const ProductShape& shape) const {
    return ceil_div(shape.m, tiling->rows) * ceil_div(shape.n, tiling->columns);
  }
};

// The largest shape of simdgroup matrices that sums this dtype in float, or null.
const MatrixShape* best_matrix_shape(ScalarType dtype);

// Tiles are slow on a device that is a CPU, where a barrier switches coroutines.
bool prefers_direct_products();

TilePlan plan_tiles(ScalarType dtype, const ProductShape& shape, int64_t most_splits = 256);

// For other kernels, which would otherwise run `groups` threadgroups.
Split split_to_fill(int64_t groups, int64_t k, int64_t least_terms);

}  // namespace ingot
