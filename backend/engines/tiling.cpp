#include "backend/engines/tiling.h"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "runtime/settings.h"

namespace ingot {
namespace {

constexpr int64_t kSplitUnit = 64;

int64_t compute_units() {
  constexpr int64_t kAssumed = 32;
  return current_properties().compute_units > 0 ? current_properties().compute_units : kAssumed;
}

struct Layout {
  int64_t high, wide;    // what one simdgroup or thread sums, in matrices or in blocks of 4 x 4
  int64_t down, across;  // how many of them share a tile
  int64_t depth;         // in matrices or in elements
  TileCost cost;
};

// `speed` was measured for most of these, and the other costs are estimates. The last one suits any device
// and any operand.
constexpr std::array kMatrixLayouts = {
    Layout{4, 4, 2, 2, 4, {315, 220, 300}}, Layout{4, 4, 2, 2, 2, {290, 190, 250}},
    Layout{4, 2, 2, 2, 4, {255, 160, 250}}, Layout{2, 4, 2, 2, 4, {255, 160, 250}},
    Layout{2, 2, 2, 2, 4, {205, 130, 250}}, Layout{2, 2, 2, 2, 2, {180, 100, 250}},
};
constexpr Layout kLargePlainLayout{2, 2, 16, 16, 8, {48, 45, 40}};
constexpr Layout kSmallPlainLayout{1, 1, 16, 16, 16, {33, 23, 60}};

Tiling on_matrices(ScalarType dtype, const MatrixShape& shape, const Layout& layout) {
  const int64_t rows = layout.high * layout.down * shape.m;
  const int64_t columns = layout.wide * layout.across * shape.n;
  const int64_t depth = layout.depth * shape.k;
  const int64_t threads = layout.down * layout.across * simd_width();
  const bool takes_ragged = layout.depth == 2;  // a reader of ragged lines holds each pack twice
  return {c10::str("SimdgroupTiles<", metal_type(dtype), ", ", rows, ", ", columns, ", ", depth, ", ", layout.down,
                   ", ", layout.across, ", ", simd_width(), ", ", shape.m, ", ", shape.n, ", ", shape.k, ">"),
          rows,
          columns,
          depth,
          threads,
          takes_ragged,
          layout.cost};
}

// Of the slabs or the strips in kernels/matmul/simdgroup_tiles.h, whichever are larger.
int64_t threadgroup_bytes(const Tiling& tiling, const MatrixShape& shape, const Layout& layout) {
  return std::max(2 * (tiling.rows + tiling.columns) * (tiling.depth + 8),
                  4 * layout.down * layout.across * shape.m * ((layout.wide * shape.n) + 8));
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

std::vector<Tiling> make_tilings(ScalarType dtype) {
  const DeviceProperties& device = current_properties();
  std::vector<Tiling> tilings;
  if (const MatrixShape* shape = best_matrix_shape(dtype)) {
    for (Layout layout : kMatrixLayouts) {
      if (shape->k < 16) layout.depth = 2;  // lavapipe would compile deep steps very slowly
      Tiling tiling = on_matrices(dtype, *shape, layout);
      if (threadgroup_bytes(tiling, *shape, layout) <= device.target.threadgroup_bytes) {
        tilings.push_back(std::move(tiling));
      }
    }
    return tilings;
  }
  const auto sum_bytes = static_cast<int64_t>(c10::elementSize(at::toOpMathType(dtype)));
  // The larger tiles take a little more than the 16 KiB that Vulkan guarantees.
  const bool is_roomy = device.max_threads_per_threadgroup >= 256 && device.target.threadgroup_bytes >= 24576;
  for (Layout layout : {kLargePlainLayout, kSmallPlainLayout}) {
    if (layout.high > 1 && sum_bytes > 4) continue;  // too many registers
    if (!is_roomy) layout.down = layout.across = 8;
    layout.depth = std::min(layout.depth, 64 / sum_bytes);
    tilings.push_back(in_plain_arithmetic(dtype, layout));
  }
  return tilings;
}

const std::vector<Tiling>& tilings_for(ScalarType dtype) {
  static std::mutex mutex;
  static auto& known = *new std::map<std::pair<c10::DeviceIndex, ScalarType>, std::vector<Tiling>>;
  const std::lock_guard lock(mutex);
  std::vector<Tiling>& tilings = known[{current_device_index(), dtype}];
  if (tilings.empty()) tilings = make_tilings(dtype);
  return tilings;
}

Split split_into(int64_t parts, int64_t k) {
  const int64_t terms = std::max<int64_t>(ceil_div(k, parts * kSplitUnit), 1) * kSplitUnit;
  return {std::max<int64_t>(ceil_div(k, terms), 1), terms};
}

// In microseconds, were the cores those of an H100.
double estimate_time(const TilePlan& plan, const ProductShape& shape) {
  constexpr double kMultiplyAdd = 2 * 132 * 1e-6;  // on one of its cores, at a speed of 1
  constexpr double kJoinLaunch = 3.2;
  constexpr double kJoinElement = 2.8e-6;
  const Tiling& tiling = *plan.tiling;
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const int64_t on_busiest_core = ceil_div(plan.tiles(shape) * shape.batch * plan.split.count, compute_units());
  const double terms = real(std::min(shape.k, plan.split.terms)) + tiling.cost.overhead;
  const double speed = on_busiest_core == 1 ? tiling.cost.speed_alone : tiling.cost.speed;
  const double partials = real(shape.batch * plan.split.count) * real(shape.m) * real(shape.n);
  return (real(on_busiest_core * tiling.rows * tiling.columns) * terms * kMultiplyAdd / speed) +
         (plan.split.count > 1 ? kJoinLaunch + (kJoinElement * partials) : 0);
}

}  // namespace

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
  return current_properties().kind == DeviceKind::Cpu && !detail::debug_options().gpu_matmul;
}

TilePlan plan_tiles(ScalarType dtype, const ProductShape& shape, int64_t most_splits) {
  TilePlan best{};
  double least = INFINITY;
  for (const Tiling& tiling : tilings_for(dtype)) {
    if (shape.ragged && !tiling.takes_ragged) continue;
    // Worth trying are no split, and those that just fill each core with a few threadgroups.
    const int64_t groups = TilePlan{&tiling}.tiles(shape) * shape.batch;
    int64_t last = 0;
    for (const int64_t on_each_core : {0, 1, 2, 3, 4, 6, 8, 12}) {
      const int64_t parts = std::clamp<int64_t>(on_each_core * compute_units() / groups, 1, most_splits);
      if (parts == std::exchange(last, parts)) continue;
      const TilePlan plan{&tiling, split_into(parts, shape.k)};
      if (const double time = estimate_time(plan, shape); time < least) {
        least = time;
        best = plan;
      }
    }
  }
  return best;
}

Split split_to_fill(int64_t groups, int64_t k, int64_t least_terms) {
  const int64_t most = std::clamp<int64_t>(k / least_terms, 1, 64);
  return split_into(std::clamp<int64_t>(2 * compute_units() / groups, 1, most), k);
}

}  // namespace ingot
