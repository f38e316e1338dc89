#include "backend/engines/gemm/tiling.h"

#include <ATen/Context.h>
#include <ATen/OpMathType.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "backend/launch/teams.h"
#include "runtime/os/settings.h"

namespace ingot {
namespace {

struct Layout {
  int64_t high, wide;    // what one simdgroup or thread sums, in matrices or in blocks of 4 x 4
  int64_t down, across;  // how many of them share a tile
  int64_t depth;         // in matrices or in elements
  TileCost cost;
};

// The costs were measured on an H200, but for those of split floats, which only rank the tiles.
constexpr std::array kMatrixLayouts = {
    Layout{4, 4, 2, 2, 4, {368, 300, 212}}, Layout{4, 4, 2, 2, 2, {328, 227, 191}},
    Layout{3, 4, 2, 2, 4, {344, 300, 211}}, Layout{4, 2, 2, 2, 4, {272, 250, 203}},
    Layout{2, 4, 2, 2, 4, {262, 250, 181}}, Layout{2, 2, 2, 2, 4, {216, 188, 151}},
    Layout{2, 2, 2, 2, 2, {185, 107, 136}},
};
constexpr std::array kSplitFloatLayouts = {
    Layout{4, 4, 2, 2, 1, {125, 85, 120}},
    Layout{4, 2, 2, 2, 2, {105, 70, 110}},
    Layout{2, 4, 2, 2, 2, {105, 70, 110}},
    Layout{2, 2, 2, 2, 2, {85, 50, 110}},
};
constexpr std::array kPlainLayouts = {
    Layout{2, 2, 16, 16, 8, {50, 44, 35}},
    Layout{2, 2, 16, 8, 16, {50.9, 41.8, 48}},
    Layout{1, 1, 16, 16, 16, {37, 32, 45}},
};

// Each element has `parts` of `dtype`. Tiles that do not fit in threadgroup memory are left out.
void add_on_matrices(std::vector<Tiling>& tilings, ScalarType dtype, int64_t parts, std::span<const Layout> layouts) {
  const MatrixShape* shape = best_matrix_shape(dtype);
  if (!shape) return;
  const std::string element = parts == 1 ? metal_type(dtype) : c10::str("SplitFloat<", metal_type(dtype), ">");
  for (Layout layout : layouts) {
    if (shape->k < 16) layout.depth = 2;  // lavapipe would compile deep steps very slowly
    const int64_t rows = layout.high * layout.down * shape->m;
    const int64_t columns = layout.wide * layout.across * shape->n;
    const int64_t depth = layout.depth * shape->k;
    const int64_t simdgroups = layout.down * layout.across;
    // The two members of SimdgroupTiles::Memory.
    const int64_t slab_bytes = 2 * parts * (rows + columns) * (depth + 8);
    const int64_t strip_bytes = 4 * simdgroups * shape->m * ((layout.wide * shape->n) + 8);
    if (std::max(slab_bytes, strip_bytes) > current_properties().target.threadgroup_bytes) continue;
    tilings.push_back(
        {.type = c10::str("SimdgroupTiles<", element, ", ", rows, ", ", columns, ", ", depth, ", ", layout.down, ", ",
                          layout.across, ", ", simd_width(), ", ", shape->m, ", ", shape->n, ", ", shape->k, ">"),
         .rows = rows,
         .columns = columns,
         .depth = depth,
         .threads = simdgroups * simd_width(),
         .takes_ragged = layout.depth <= 2,  // a reader of ragged lines needs more registers
         .cost = layout.cost});
  }
}

Tiling in_plain_arithmetic(ScalarType dtype, const Layout& layout) {
  const int64_t rows = layout.high * layout.down * 4;
  const int64_t columns = layout.wide * layout.across * 4;
  return {c10::str("PlainTiles<", metal_type(dtype), ", ", rows, ", ", columns, ", ", layout.depth, ", ", layout.down,
                   ", ", layout.across, ">"),
          rows,
          columns,
          layout.depth,
          layout.down * layout.across,
          true,
          layout.cost};
}

std::vector<Tiling> make_tilings(ScalarType dtype, Precision precision) {
  const DeviceProperties& device = current_properties();
  std::vector<Tiling> tilings;
  add_on_matrices(tilings, dtype, 1, kMatrixLayouts);
  if (precision == Precision::High) {
    // Half has too little range for users. A CPU device takes tiles only in tests, and has no matrices of bfloat.
    add_on_matrices(tilings, is_cpu_device() ? at::kHalf : at::kBFloat16, 2, kSplitFloatLayouts);
  }
  if (std::ranges::any_of(tilings, &Tiling::takes_ragged)) return tilings;
  const auto sum_bytes = static_cast<int64_t>(c10::elementSize(at::toOpMathType(dtype)));
  // The larger tiles take a little more than the 16 KiB that Vulkan guarantees.
  const bool is_roomy = device.max_threads_per_threadgroup >= 256 && device.target.threadgroup_bytes >= 24576;
  for (Layout layout : kPlainLayouts) {
    if (layout.high > 1 && sum_bytes > 4) continue;  // too many registers
    if (!is_roomy && layout.down != layout.across) continue;
    if (!is_roomy) layout.down = layout.across = 8;
    layout.depth = std::min(layout.depth, 64 / sum_bytes);
    tilings.push_back(in_plain_arithmetic(dtype, layout));
  }
  return tilings;
}

Precision allowed_precision(ScalarType dtype, at::Float32Op op) {
  const bool is_allowed =
      dtype == at::kFloat && !at::NoTF32Guard::should_disable_tf32() &&
      at::globalContext().float32Precision(at::Float32Backend::CUDA, op) == at::Float32Precision::TF32;
  return is_allowed ? Precision::High : Precision::Highest;
}

}  // namespace

const std::vector<Tiling>& tilings_for(ScalarType dtype, Precision precision) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::tuple<c10::DeviceIndex, ScalarType, Precision>, std::vector<Tiling>>;
  const std::lock_guard lock(mutex);
  std::vector<Tiling>& tilings = known[{current_device_index(), dtype, precision}];
  if (tilings.empty()) tilings = make_tilings(dtype, precision);
  return tilings;
}

Precision matmul_precision(ScalarType dtype) {
  return allowed_precision(dtype, at::Float32Op::MATMUL);
}

Precision convolution_precision(ScalarType dtype) {
  return allowed_precision(dtype, at::Float32Op::CONV);
}

const MatrixShape* best_matrix_shape(ScalarType dtype) {
  // The sums leave through the memory that the operands came in by.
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

bool prefers_direct_products() {
  return is_cpu_device() && !detail::debug_options().gpu_matmul;
}

}  // namespace ingot
