// Chooses a product's tiles, and how its sums are split.
#pragma once

#include <c10/util/FunctionRef.h>

#include "backend/engines/gemm/tiling.h"

namespace ingot {

// `batch` results of m x n sums, each of k terms.
struct ProductShape {
  int64_t batch, m, n, k;
  bool ragged = false;  // whether an operand's lines are not whole, aligned packs
};

struct TiledProduct {
  const char* kernel;
  ScalarType dtype;
  Precision precision;
  ProductShape shape;
  int64_t most_splits;
  std::array<int64_t, 4> layout;  // whatever else changes the kernel's speed
};

// A long sum into few tiles is shared among threadgroups, whose results a second launch adds up.
struct Split {
  int64_t count;
  int64_t terms;  // in each but the last, and a multiple of every tiling's depth
};

struct TilePlan {
  const Tiling* tiling;
  Split split;

  int64_t tiles(const ProductShape& shape) const {
    return ceil_div(shape.m, tiling->rows) * ceil_div(shape.n, tiling->columns);
  }
};

// Goes by an estimate. Under torch.backends.cudnn.benchmark it times the likeliest plans with `trial`, which launches
// the product, and must be safe to repeat.
TilePlan plan_tiles(const TiledProduct& product, c10::function_ref<void(const TilePlan&)> trial);

// For other kernels, which would otherwise run `groups` threadgroups.
Split split_to_fill(int64_t groups, int64_t k, int64_t least_terms);

}  // namespace ingot
