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

// What the tensor cores' operands are made of.
enum class Operands : uint8_t { Elements, SplitFloats, ScaledHalves };

std::string main_loop(ScalarType dtype, Operands operands) {
  if (operands == Operands::ScaledHalves) return "ScaledHalfTiles<";
  if (operands == Operands::SplitFloats) return c10::str("SimdgroupTiles<SplitFloat<", metal_type(dtype), ">, ");
  return c10::str("SimdgroupTiles<", metal_type(dtype), ", ");
}

// `dtype` is that of the matrices. Tiles that do not fit the device's threadgroups are left out.
void add_tensor_core_configs(std::vector<TileConfig>& configs, ScalarType dtype, Operands operands,
                             std::span<const TileShape> shapes) {
  constexpr uint32_t kMatrixLineBytes = 32;  // along k, in every GPU's matrices of 16-bit floats
  const MatrixShape* matrix = best_matrix_shape(dtype);
  if (!matrix) return;
  const DeviceProperties& device = current_properties();
  const auto element_bytes = static_cast<uint32_t>(c10::elementSize(dtype));
  const uint32_t parts = operands == Operands::SplitFloats ? 2 : 1;
  for (const TileShape& shape : shapes) {
    const uint32_t tk = is_cpu_device() ? 1 : shape.tk;  // lavapipe compiles deep steps very slowly
    const SimdgroupTilesGeometry tile{
        .bm = shape.tm * shape.wm * matrix->m,
        .bn = shape.tn * shape.wn * matrix->n,
        .bk = std::max(matrix->k < 16 ? 16 : tk * kMatrixLineBytes / element_bytes, matrix->k),
        .wm = shape.wm,
        .wn = shape.wn,
        .lanes = matrix->threads,
        .matrix_rows = matrix->m,
        .element_bytes = element_bytes,
        .k_major = element_bytes == 1 || current_profile().gemm.transposes_tiles};
    const bool is_scaled = operands == Operands::ScaledHalves;
    const uint32_t bytes = is_scaled ? tile.scaled_half_bytes() : tile.max_threadgroup_bytes(parts);
    if (bytes > device.target.threadgroup_bytes || tile.threads() > device.max_threads_per_threadgroup) continue;
    configs.push_back({.type = c10::str(main_loop(dtype, operands), tile.bm, ", ", tile.bn, ", ", tile.bk, ", ",
                                        tile.wm, ", ", tile.wn, ", ", tile.lanes, ", ", matrix->m, ", ", matrix->n,
                                        ", ", matrix->k, tile.k_major ? ", true>" : ">"),
                       .bm = tile.bm,
                       .bn = tile.bn,
                       .bk = tile.bk,
                       .threads = tile.threads(),
                       .takes_unaligned = tk <= 2 && !is_scaled,  // a loader of unaligned lines needs more registers
                       .cost = &shape.cost,
                       .tensor_core_products = parts * (parts + 1) / 2,
                       .rounds_by_tile = is_scaled});
  }
}

// Packed elements are stored to parts of words, which needs explicit layout to be fast. A CPU device takes tiles only
// in tests, which should cover these.
bool has_packed_dot(ScalarType dtype) {
  const auto& device = current_device();
  if (!device.has(format::Feature::ExplicitLayout)) return false;
  return dtype == at::kChar || (dtype == at::kHalf && (device.has(format::Feature::HalfDot) || is_cpu_device()));
}

void add_plain_configs(std::vector<TileConfig>& configs, ScalarType dtype) {
  constexpr uint32_t kMaxLineBytes = 64;  // of a tile along k
  constexpr uint32_t kSmallGroupSide = 8;
  // Of blocks of 2 x 4 and 1 x 4 wide sums, for compilers that spill 4 x 4, as Intel's does. They only rank them last.
  static constexpr auto kShortBlockCosts = std::to_array<TileCost>({
      {.tflops = 15, .tflops_alone = 12, .overhead_k = 45},
      {.tflops = 7, .tflops_alone = 5, .overhead_k = 45},
  });
  const DeviceProperties& device = current_properties();
  const auto sum_bytes =
      static_cast<uint32_t>(c10::elementSize(dtype == at::kChar ? at::kInt : at::toOpMathType(dtype)));
  const bool is_packed = has_packed_dot(dtype);
  const std::string element = is_packed ? c10::str("Packed<", metal_type(dtype), ">") : metal_type(dtype);
  const uint32_t per_word = is_packed ? sum_bytes / static_cast<uint32_t>(c10::elementSize(dtype)) : 1;
  const auto add = [&](const PlainTilesGeometry& tile, const TileCost& cost) {
    configs.push_back({.type = c10::str("PlainTiles<", element, ", ", tile.bm, ", ", tile.bn, ", ", tile.bk * per_word,
                                        ", ", tile.wm, ", ", tile.wn, ">"),
                       .bm = tile.bm,
                       .bn = tile.bn,
                       .bk = tile.bk * per_word,
                       .threads = tile.threads(),
                       .takes_unaligned = true,
                       .cost = &cost});
  };
  const bool unpacks = is_packed && dtype == at::kChar && !current_device().has(format::Feature::IntegerDot);
  for (const TileShape& shape : current_profile().gemm.plain_tiles) {
    if (shape.tm > 1 && (sum_bytes > 4 || unpacks)) continue;  // too many registers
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
    add(tile, shape.cost);
    if (sum_bytes <= 4 || current_profile().measured || shape.cost.is_borrowed) continue;
    for (const TileCost& cost : kShortBlockCosts) {
      tile.bm /= 2;
      add(tile, cost);
    }
  }
}

std::vector<TileConfig> make_configs(ScalarType dtype, Precision precision) {
  const DeviceProfile::Gemm& profile = current_profile().gemm;
  std::vector<TileConfig> configs;
  add_tensor_core_configs(configs, dtype, Operands::Elements, profile.tensor_core_tiles);
  if (dtype == at::kBFloat16 && configs.empty()) {
    add_tensor_core_configs(configs, at::kHalf, Operands::ScaledHalves, profile.scaled_half_tiles);
  }
  if (precision == Precision::High) {
    // Half has too little range for users. A CPU device takes tiles only in tests, and has no matrices of bfloat.
    add_tensor_core_configs(configs, is_cpu_device() ? at::kHalf : at::kBFloat16, Operands::SplitFloats,
                            profile.split_float_tiles);
  }
  if (dtype == at::kChar ? configs.empty() : std::ranges::none_of(configs, &TileConfig::takes_unaligned))
    add_plain_configs(configs, dtype);
  for (TileConfig& config : configs) config.may_stream = configs.front().tensor_core_products > 0;
  return configs;
}

}  // namespace

const std::vector<TileConfig>& tile_configs(ScalarType dtype, Precision precision) {
  static std::mutex mutex;
  static auto& known =
      *new std::map<std::tuple<c10::DeviceIndex, int64_t, ScalarType, Precision>, std::vector<TileConfig>>;
  const std::lock_guard lock(mutex);
  std::vector<TileConfig>& configs = known[{current_device_index(), current_profile().revision, dtype, precision}];
  if (configs.empty()) configs = make_configs(dtype, precision);
  return configs;
}

const MatrixShape* best_matrix_shape(ScalarType dtype) {
  // The kernels reuse their operands' threadgroup memory for the sums, which needs explicit layout.
  if (!current_device().has(format::Feature::ExplicitLayout)) return nullptr;
  using enum format::Scalar;
  const format::Scalar input = dtype == at::kHalf       ? Half
                               : dtype == at::kBFloat16 ? BFloat
                               : dtype == at::kChar     ? Char
                                                        : None;
  const auto is_usable = [](uint32_t side) { return side == 8 || side == 16; };
  const MatrixShape* best = nullptr;
  for (const MatrixShape& shape : current_properties().subgroup_matrices) {
    if (shape.input != input || shape.accumulator != (input == Char ? Int : Float)) continue;
    if (!is_usable(shape.m) || !is_usable(shape.n) || !(is_usable(shape.k) || (input == Char && shape.k == 32)))
      continue;
    if (!best || shape.m * shape.n * shape.k > best->m * best->n * best->k) best = &shape;
  }
  return best;
}

}  // namespace ingot
