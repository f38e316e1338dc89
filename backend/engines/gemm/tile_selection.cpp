#include "backend/engines/gemm/tile_selection.h"

#include <algorithm>

#include "backend/tuning/autotuner.h"
#include "backend/tuning/flops.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

// The time of the core that gets the most threadgroups, which accounts for wave quantization, plus that of the split-K
// reduction. It is in microseconds of the device that the profile was timed on, and serves only to rank choices.
double estimated_time(const TileChoice& choice, const GemmShape& shape, const DeviceProfile& profile) {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const TileConfig& config = *choice.config;
  const int64_t waves = ceil_div(choice.tiles(shape) * shape.batch * choice.split.count, profile.cores);
  const double k = real(std::min(shape.k, choice.split.k_per_split)) + config.cost->overhead_k;
  const double tflops = waves == 1 ? config.cost->tflops_alone : config.cost->tflops;
  const double us_per_multiply_add = 2e-6 * real(profile.gemm.timed_cores) / tflops;
  const double main_loop = real(waves * config.bm * config.bn) * k * us_per_multiply_add;
  if (choice.split.count == 1) return main_loop;
  const double partials = real(shape.batch * choice.split.count) * real(shape.m) * real(shape.n);
  return main_loop + profile.gemm.split_k.launch_us + (profile.gemm.split_k.us_per_partial * partials);
}

// Calls `use(choice, estimated time)`.
void for_each_choice(const TiledGemm& gemm, const auto& use) {
  const DeviceProfile& profile = current_profile();
  const GemmShape& shape = gemm.shape;
  for (const TileConfig& config : tile_configs(gemm.dtype, gemm.precision)) {
    if (gemm.unaligned && !config.takes_unaligned) continue;
    // Worth trying are no split, and those that just reach a whole number of threadgroups on each core.
    const int64_t groups = TileChoice{&config}.tiles(shape) * shape.batch;
    int64_t last = 0;
    for (const int64_t groups_per_core : {0, 1, 2, 3, 4, 6, 8, 12}) {
      const int64_t splits = std::clamp<int64_t>(groups_per_core * profile.cores / groups, 1, gemm.max_splits);
      const TileChoice choice{&config, split_k(shape.k, splits)};
      if (choice.split.count == std::exchange(last, choice.split.count)) continue;
      use(choice, estimated_time(choice, shape, profile));
    }
  }
}

TileChoice by_cost_model(const TiledGemm& gemm) {
  TileChoice best{};
  double least = INFINITY;
  for_each_choice(gemm, [&](const TileChoice& choice, double time) {
    if (time >= least) return;
    least = time;
    best = choice;
  });
  return best;
}

TileChoice by_autotuning(const TiledGemm& gemm, c10::function_ref<void(const TileChoice&)> trial) {
  constexpr size_t kMaxCandidates = 12;
  constexpr double kMaxSlowdown = 2;  // by the cost model
  std::vector<std::pair<double, TileChoice>> ranked;
  for_each_choice(gemm, [&](const TileChoice& choice, double time) { ranked.emplace_back(time, choice); });
  std::ranges::stable_sort(ranked, {}, &std::pair<double, TileChoice>::first);
  std::vector<TileChoice> candidates;
  for (const auto& [time, choice] : ranked) {
    if (candidates.size() < kMaxCandidates && time <= kMaxSlowdown * ranked.front().first) candidates.push_back(choice);
  }

  const GemmShape& shape = gemm.shape;
  c10::SmallVector<int64_t> problem{static_cast<int64_t>(gemm.dtype), shape.batch, shape.m, shape.n, shape.k};
  problem.append(gemm.variant.begin(), gemm.variant.end());
  return autotune(gemm.kernel, {problem.data(), problem.size()}, candidates, trial);
}

}  // namespace

TileChoice select_tiles(const TiledGemm& gemm, c10::function_ref<void(const TileChoice&)> trial) {
  return autotuning_is_enabled() ? by_autotuning(gemm, trial) : by_cost_model(gemm);
}

Grid with_gemm_flops(const Grid& grid, ScalarType dtype, const GemmShape& shape, int64_t tensor_core_products) {
  const int64_t products = std::max<int64_t>(tensor_core_products, 1);
  return grid.with_flops(multiply_add_flops(dtype, {shape.batch, shape.m, shape.n, shape.k, products}),
                         tensor_core_products > 0);
}

}  // namespace ingot
