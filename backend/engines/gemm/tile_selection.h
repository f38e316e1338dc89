// Chooses the tile and the split-K of a tiled GEMM, for matmul and for convolution.
#pragma once

#include <c10/util/FunctionRef.h>

#include "backend/engines/gemm/split_k.h"
#include "backend/engines/gemm/tile_config.h"
#include "backend/launch/launch.h"

namespace ingot {

// `batch` products of m x k by k x n.
struct GemmShape {
  int64_t batch, m, n, k;

  bool operator==(const GemmShape&) const = default;
};

// The grid with the arithmetic of a product on it. `tensor_core_products` is TileConfig's.
Grid with_gemm_flops(const Grid& grid, ScalarType dtype, const GemmShape& shape, int64_t tensor_core_products);

// How an operand would reach a warpgroup kernel's tiles. See kernels/gemm/tile_sources.h.
struct TileSource {
  enum class Kind : uint8_t { Unusable, Bulk, Gathered, GatheredNarrow };  // the last in packs of 8 bytes

  Kind kind = Kind::Unusable;
  bool k_major = true;

  bool operator==(const TileSource&) const = default;
};

struct TiledGemm {
  const char* kernel;
  ScalarType dtype;
  Precision precision;
  GemmShape shape;
  bool unaligned;  // whether an operand's lines are not whole, aligned packs
  int64_t max_splits;
  std::array<int64_t, 4> variant;  // whatever else changes the kernel's speed, for the autotuner's key
  TileSource a = {}, b = {};

  bool operator==(const TiledGemm&) const = default;
};

struct TileChoice {
  const TileConfig* config;
  SplitK split;

  int64_t tiles(const GemmShape& shape) const { return ceil_div(shape.m, config->bm) * ceil_div(shape.n, config->bn); }
  std::string name() const { return config->type + " " + std::to_string(split.count); }
};

// By a cost model, and then by the autotuner. `kernel` gives a choice's tiled kernel. `trial` launches the GEMM, and
// must be safe to repeat.
TileChoice select_tiles(const TiledGemm& gemm, c10::function_ref<Kernel&(const TileChoice&)> kernel,
                        c10::function_ref<void(const TileChoice&)> trial);

}  // namespace ingot
