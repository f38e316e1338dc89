#include "backend/engines/gemm/tile_config.h"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "backend/launch/teams.h"
#include "backend/tuning/profile.h"
#include "kernels/gemm/geometry.h"

namespace ingot {
namespace {

// Each element is `parts` of `dtype`. Tiles that do not fit in threadgroup memory are left out.
void add_tensor_core_configs(std::vector<TileConfig>& configs, ScalarType dtype, uint32_t parts,
                             std::span<const TileShape> shapes) {
  const MatrixShape* matrix = best_matrix_shape(dtype);
  if (!matrix) return;
  const std::string element = parts == 1 ? metal_type(dtype) : c10::str("SplitFloat<", metal_type(dtype), ">");
  for (const TileShape& shape : shapes) {
    const uint32_t tk = matrix->k < 16 ? 2 : shape.tk;  // those are lavapipe's, which compiles deep steps very slowly
    const SimdgroupTilesGeometry tile{.bm = shape.tm * shape.wm * matrix->m,
                                      .bn = shape.tn * shape.wn * matrix->n,
                                      .bk = tk * matrix->k,
                                      .wm = shape.wm,
                                      .wn = shape.wn,
                                      .lanes = matrix->threads,
                                      .matrix_rows = matrix->m};
    if (tile.max_threadgroup_bytes(parts) > current_properties().target.threadgroup_bytes) continue;
    configs.push_back(
        {.type = c10::str("SimdgroupTiles<", element, ", ", tile.bm, ", ", tile.bn, ", ", tile.bk, ", ", tile.wm, ", ",
                          tile.wn, ", ", tile.lanes, ", ", matrix->m, ", ", matrix->n, ", ", matrix->k, ">"),
         .bm = tile.bm,
         .bn = tile.bn,
         .threads = tile.threads(),
         .takes_unaligned = tk <= 2,  // a loader of unaligned lines needs more registers
         .cost = &shape.cost,
         .tensor_core_products = parts * (parts + 1) / 2});
  }
}

void add_plain_configs(std::vector<TileConfig>& configs, ScalarType dtype) {
  constexpr uint32_t kMaxLineBytes = 64;  // of a tile along k
  constexpr uint32_t kSmallGroupSide = 8;
  const DeviceProperties& device = current_properties();
  const auto sum_bytes = static_cast<uint32_t>(c10::elementSize(at::toOpMathType(dtype)));
  for (const TileShape& shape : current_profile().gemm.plain_tiles) {
    if (shape.tm > 1 && sum_bytes > 4) continue;  // too many registers
    const auto with_threads = [&](uint32_t wm, uint32_t wn) {
      return PlainTilesGeometry{.bm = shape.tm * wm * kPlainBlockSide,
                                .bn = shape.tn * wn * kPlainBlockSide,
                                .bk = std::min(shape.tk, kMaxLineBytes / sum_bytes),
                                .wm = wm,
                                .wn = wn};
    };
    const auto fits = [&](const PlainTilesGeometry& tile) {
      return tile.threads() <= device.max_threads_per_threadgroup &&
             tile.threadgroup_bytes(sum_bytes) <= device.target.threadgroup_bytes;
    };
    PlainTilesGeometry tile = with_threads(shape.wm, shape.wn);
    if (!fits(tile)) tile = with_threads(kSmallGroupSide, kSmallGroupSide);
    if (!fits(tile)) continue;
    configs.push_back({.type = c10::str("PlainTiles<", metal_type(dtype), ", ", tile.bm, ", ", tile.bn, ", ", tile.bk,
                                        ", ", tile.wm, ", ", tile.wn, ">"),
                       .bm = tile.bm,
                       .bn = tile.bn,
                       .threads = tile.threads(),
                       .takes_unaligned = true,
                       .cost = &shape.cost});
  }
}

std::vector<TileConfig> make_configs(ScalarType dtype, Precision precision) {
  const DeviceProfile::Gemm& profile = current_profile().gemm;
  std::vector<TileConfig> configs;
  add_tensor_core_configs(configs, dtype, 1, profile.tensor_core_tiles);
  if (precision == Precision::High) {
    // Half has too little range for users. A CPU device takes tiles only in tests, and has no matrices of bfloat.
    add_tensor_core_configs(configs, is_cpu_device() ? at::kHalf : at::kBFloat16, 2, profile.split_float_tiles);
  }
  if (std::ranges::none_of(configs, &TileConfig::takes_unaligned)) add_plain_configs(configs, dtype);
  return configs;
}

}  // namespace

const std::vector<TileConfig>& tile_configs(ScalarType dtype, Precision precision) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::tuple<c10::DeviceIndex, ScalarType, Precision>, std::vector<TileConfig>>;
  const std::lock_guard lock(mutex);
  std::vector<TileConfig>& configs = known[{current_device_index(), dtype, precision}];
  if (configs.empty()) configs = make_configs(dtype, precision);
  return configs;
}

const MatrixShape* best_matrix_shape(ScalarType dtype) {
  // The kernels reuse their operands' threadgroup memory for the sums, which needs explicit layout.
  if (!at::isReducedFloatingType(dtype) || !current_device().has(format::Feature::ExplicitLayout)) return nullptr;
  const format::Scalar input = dtype == at::kHalf ? format::Scalar::Half : format::Scalar::BFloat;
  const auto is_usable = [](uint32_t side) { return side == 8 || side == 16; };
  const MatrixShape* best = nullptr;
  for (const MatrixShape& shape : current_properties().subgroup_matrices) {
    if (shape.input != input || shape.accumulator != format::Scalar::Float) continue;
    if (!is_usable(shape.m) || !is_usable(shape.n) || !is_usable(shape.k)) continue;
    if (!best || shape.m * shape.n * shape.k > best->m * best->n * best->k) best = &shape;
  }
  return best;
}

}  // namespace ingot
