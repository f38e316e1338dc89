// Chooses the matmul kernel.
#pragma once

#include "backend/engines/gemm/tile_plan.h"

namespace ingot {

struct OperandLayout {
  bool row_major;
  bool wide;  // every line starts on a multiple of 16 bytes and is whole multiples long
};

struct MatmulProblem {
  ScalarType dtype;
  ScalarType result;  // the same, or the dtype that it sums in
  Precision precision;
  ProductShape shape;
  OperandLayout a, b;
};

struct MatmulPlan {
  Kernel* kernel;
  int64_t tiles;  // in one matrix of the result
  int64_t threads;
  Split split;  // into more than 1: the kernel writes partial products, in the dtype that it sums in
};

// See plan_tiles for `trial`.
MatmulPlan plan_matmul(const MatmulProblem& problem, c10::function_ref<void(const MatmulPlan&)> trial);

}  // namespace ingot
