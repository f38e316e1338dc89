// Chooses the matmul kernel, and fills its loader and epilogue slots.
#pragma once

#include "backend/engines/gemm/matmul.h"
#include "backend/engines/gemm/tile_selection.h"

namespace ingot {

struct OperandLayout {
  bool row_major;
  bool aligned;  // every line starts on a multiple of 16 bytes and is whole multiples long
};

// What the offsets of a grouped product cut. Its shape is then that of the mean group.
enum class Cuts : uint8_t { Nothing, Rows, K };

struct MatmulProblem {
  ScalarType dtype;
  ScalarType result;  // the same, or the dtype that it sums in; for int8, always int32
  Precision precision;
  Activation activation;
  GemmShape shape;
  OperandLayout a, b;
  bool has_plain_rows;  // whether the result is row-major and aligned, and the addend is the same for each row
  Cuts cuts = Cuts::Nothing;
};

struct MatmulPlan {
  Kernel* kernel;
  int64_t bm, bn;
  int64_t threads;
  SplitK split;  // into more than 1: the kernel writes partial products, in the dtype that it sums in
  int64_t tensor_core_products = 0;  // see TileConfig
  bool on_warpgroups = false;
};

// See select_tiles for `trial`.
MatmulPlan plan_matmul(const MatmulProblem& problem, c10::function_ref<void(const MatmulPlan&)> trial);

// The kernel that adds up partial products and applies the epilogue.
Kernel& split_k_reduction(const MatmulProblem& problem);

}  // namespace ingot
