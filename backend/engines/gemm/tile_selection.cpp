#include "backend/engines/gemm/tile_selection.h"

#include <c10/util/hash.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/engines/gemm/warpgroup_selection.h"
#include "backend/tuning/autotuner.h"
#include "backend/tuning/flops.h"
#include "backend/tuning/overrides.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

// The time of the core that gets the most threadgroups, which accounts for wave quantization, plus that of the split-K
// reduction. It is in microseconds of the device that the profile was timed on, and serves only to rank choices.
double estimated_time(const TileChoice& choice, const GemmShape& shape, const DeviceProfile& profile) {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const TileConfig& config = *choice.config;
  const int64_t waves = ceil_div(choice.tiles(shape) * shape.batch * choice.split.count, profile.cores);
  const int64_t steps = ceil_div(std::min(shape.k, choice.split.k_per_split), config.bk);
  const double k = real(steps * config.bk) + config.cost->overhead_k;
  const double tflops = waves == 1 ? config.cost->tflops_alone : config.cost->tflops;
  const double us_per_multiply_add = 2e-6 * real(profile.gemm.timed_cores) / tflops;
  const bool streams = config.may_stream && std::min(shape.m, shape.n) <= profile.gemm.streaming.max_side;
  const double main_loop = std::hypot(real(waves * config.bm * config.bn) * k * us_per_multiply_add,
                                      streams ? real(steps) * profile.gemm.streaming.step_us : 0);
  if (choice.split.count == 1) return main_loop;
  const double partials = real(shape.batch * choice.split.count) * real(shape.m) * real(shape.n);
  return main_loop + profile.gemm.split_k.launch_us + (profile.gemm.split_k.us_per_partial * partials);
}

Arithmetic gemm_arithmetic(ScalarType dtype, const GemmShape& shape, int64_t tensor_core_products) {
  const int64_t products = std::max<int64_t>(tensor_core_products, 1);
  return {multiply_add_flops(dtype, {shape.batch, shape.m, shape.n, shape.k, products}), tensor_core_products > 0};
}

// Calls `use(choice, estimated time)`.
void for_each_choice(const TiledGemm& gemm, const auto& use) {
  if (suits_warpgroups(gemm)) return for_each_warpgroup_choice(gemm, use);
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

using KernelOf = c10::function_ref<Kernel&(const TileChoice&)>;
using Trial = c10::function_ref<void(const TileChoice&)>;

PlanKernel plan_kernel(const TileChoice& choice, KernelOf kernel) {
  const TileConfig& config = *choice.config;
  return {.kernel = &kernel(choice), .threads = config.threads, .thread_tile = config.bm * config.bn / config.threads};
}

struct Ranked {
  TileChoice choice;
  double time;
};

auto tiles_with_best_splits(const TiledGemm& gemm) {
  c10::SmallVector<Ranked, 16> tiles;
  for_each_choice(gemm, [&](const TileChoice& choice, double time) {
    if (tiles.empty() || tiles.back().choice.config != choice.config) tiles.push_back({choice, time});
    if (time < tiles.back().time) tiles.back() = {choice, time};
  });
  return tiles;
}

TileChoice by_number(const TiledGemm& gemm, size_t number) {
  const auto tiles = tiles_with_best_splits(gemm);
  TORCH_CHECK_INDEX(number < tiles.size(), gemm.kernel, ": only ", tiles.size(), " tiles can run this product");
  return tiles[number].choice;
}

// The cost model's choice among the row's own tiles, unless its kernel spills.
TileChoice by_spills(const TiledGemm& gemm, KernelOf kernel) {
  auto tiles = tiles_with_best_splits(gemm);
  // Timing may not change the split, so it is made to suit the large tile that timing may yet choose.
  if (const DeviceProfile& profile = current_profile(); profile.is_unknown) {
    const SplitK split = std::ranges::min(tiles, {}, &Ranked::time).choice.split;
    for (Ranked& tile : tiles) {
      tile.choice.split = split;
      tile.time = estimated_time(tile.choice, gemm.shape, profile);
    }
  }
  std::ranges::sort(tiles, {}, [](const Ranked& tile) {
    return std::tuple(tile.choice.config->cost->is_borrowed, tile.time, tile.choice.config);
  });
  return tiles[least_spilling(tiles.size(), [&](size_t i) { return plan_kernel(tiles[i].choice, kernel); })].choice;
}

// The choice before any timing. Ranking the tiles takes longer than the rest of a launch, so it is remembered.
TileChoice first_choice(const TiledGemm& gemm, KernelOf kernel) {
  const DeviceProfile& profile = current_profile();
  using Key = std::tuple<const DeviceProfile*, int64_t, TiledGemm>;
  thread_local std::array<std::optional<std::pair<Key, TileChoice>>, 256> remembered;
  const GemmShape& shape = gemm.shape;
  auto& slot = remembered.at(c10::get_hash(shape.batch, shape.m, shape.n, shape.k, gemm.variant[0], gemm.variant[2]) %
                             remembered.size());
  const Key key{&profile, profile.revision, gemm};
  if (!slot || slot->first != key) slot.emplace(key, profile.adapts ? by_spills(gemm, kernel) : by_cost_model(gemm));
  return slot->second;
}

// The largest BK that leaves no short step in any split.
int64_t whole_step(const GemmShape& shape, SplitK split) {
  constexpr int64_t kMaxStep = 256;
  return int64_t{1} << std::countr_zero(
             static_cast<uint64_t>(shape.k | (split.count > 1 ? split.k_per_split : 0) | kMaxStep));
}

// The indices of the other tiles that give the same bits, as far as the cost model finds them promising.
std::vector<size_t> rivals_of(const TileChoice& first, const TiledGemm& gemm) {
  constexpr size_t kMaxRivals = 5;
  constexpr double kMaxSlowdown = 1.5;
  const std::vector<TileConfig>& configs = tile_configs(gemm.dtype, gemm.precision);
  const auto time_of = [&](const TileConfig& config) {
    return estimated_time({&config, first.split}, gemm.shape, current_profile());
  };
  const TileConfig& own = *first.config;
  std::vector<size_t> rivals;
  for (size_t i = 0; i < configs.size(); ++i) {
    const TileConfig& other = configs[i];
    if (other.type == own.type || (gemm.unaligned && !other.takes_unaligned)) continue;
    const bool sums_alike = !own.rounds_by_tile && other.tensor_core_products == own.tensor_core_products &&
                            (other.bk == own.bk || std::max(other.bk, own.bk) <= whole_step(gemm.shape, first.split));
    if (sums_alike && time_of(other) <= kMaxSlowdown * time_of(own)) rivals.push_back(i);
  }
  std::ranges::stable_sort(rivals, {}, [&](size_t i) { return time_of(configs[i]); });
  rivals.resize(std::min(rivals.size(), kMaxRivals));
  return rivals;
}

// Sizes count to three significant bits, so that shapes that vary a little share a winner.
int64_t bucket(int64_t size) {
  const int shift = std::max<int>(static_cast<int>(std::bit_width(static_cast<uint64_t>(size))) - 3, 0);
  return size >> shift << shift;
}

TileChoice by_adapting(const TileChoice& first, const TiledGemm& gemm, KernelOf kernel, Trial trial) {
  const std::vector<TileConfig>& configs = tile_configs(gemm.dtype, gemm.precision);
  const GemmShape& shape = gemm.shape;
  ProblemNumbers problem{static_cast<int64_t>(gemm.precision),
                         bucket(shape.batch),
                         bucket(shape.m),
                         bucket(shape.n),
                         bucket(shape.k),
                         bucket(first.split.count),
                         whole_step(shape, first.split)};
  std::ranges::copy(gemm.variant, problem.end() - std::ssize(gemm.variant));
  const auto choice = [&](size_t index) { return TileChoice{&configs[index], first.split}; };
  return choice(adapted_plan(problem, gemm_arithmetic(gemm.dtype, shape, first.config->tensor_core_products),
                             {.first = static_cast<size_t>(first.config - configs.data()),
                              .rivals = [&] { return rivals_of(first, gemm); },
                              .kernel = [&](size_t index) { return plan_kernel(choice(index), kernel); },
                              .trial = [&](size_t index) { trial(choice(index)); }}));
}

TileChoice by_benchmarking(const TileChoice& first, const TiledGemm& gemm, Trial trial) {
  constexpr size_t kMaxCandidates = 12;
  constexpr double kMaxSlowdown = 2;  // by the cost model
  std::vector<std::pair<double, TileChoice>> ranked;
  for_each_choice(gemm, [&](const TileChoice& choice, double time) { ranked.emplace_back(time, choice); });
  std::ranges::stable_sort(ranked, {}, &std::pair<double, TileChoice>::first);
  std::vector<TileChoice> candidates{first};
  for (const auto& [time, choice] : ranked) {
    if (choice.config == first.config && choice.split.count == first.split.count) continue;
    if (candidates.size() < kMaxCandidates && time <= kMaxSlowdown * ranked.front().first) candidates.push_back(choice);
  }

  const GemmShape& shape = gemm.shape;
  c10::SmallVector<int64_t> problem{static_cast<int64_t>(gemm.dtype), shape.batch, shape.m, shape.n, shape.k};
  problem.append(gemm.variant.begin(), gemm.variant.end());
  return benchmark(gemm.kernel, {problem.data(), problem.size()}, candidates, trial);
}

}  // namespace

TileChoice select_tiles(const TiledGemm& gemm, KernelOf kernel, Trial trial) {
  if (overrides.tile) return by_number(gemm, *overrides.tile);
  const TileChoice first = first_choice(gemm, kernel);
  if (is_benchmarking()) return by_benchmarking(first, gemm, trial);
  return current_profile().adapts ? by_adapting(first, gemm, kernel, trial) : first;
}

Grid with_gemm_flops(const Grid& grid, ScalarType dtype, const GemmShape& shape, int64_t tensor_core_products) {
  const Arithmetic arithmetic = gemm_arithmetic(dtype, shape, tensor_core_products);
  return grid.with_flops(arithmetic.flops, arithmetic.on_tensor_cores);
}

}  // namespace ingot
