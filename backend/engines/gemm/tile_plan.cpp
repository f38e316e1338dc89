#include "backend/engines/gemm/tile_plan.h"

#include <algorithm>

#include "backend/tuning/autotuner.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

constexpr int64_t kSplitUnit = 64;

int64_t compute_units() {
  return current_profile().cores;
}

Split split_into(int64_t parts, int64_t k) {
  const int64_t terms = std::max<int64_t>(ceil_div(k, parts * kSplitUnit), 1) * kSplitUnit;
  return {std::max<int64_t>(ceil_div(k, terms), 1), terms};
}

// In microseconds, were the cores those of an H200.
double estimate_time(const TilePlan& plan, const ProductShape& shape) {
  constexpr double kMultiplyAdd = 2 * 132 * 1e-6;  // on one of its cores, at a speed of 1
  constexpr double kJoinLaunch = 3.2;
  constexpr double kJoinElement = 2.8e-6;
  const Tiling& tiling = *plan.tiling;
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const int64_t on_busiest_core = ceil_div(plan.tiles(shape) * shape.batch * plan.split.count, compute_units());
  const double terms = real(std::min(shape.k, plan.split.terms)) + tiling.cost.overhead_k;
  const double speed = on_busiest_core == 1 ? tiling.cost.tflops_alone : tiling.cost.tflops;
  const double partials = real(shape.batch * plan.split.count) * real(shape.m) * real(shape.n);
  return (real(on_busiest_core * tiling.rows * tiling.columns) * terms * kMultiplyAdd / speed) +
         (plan.split.count > 1 ? kJoinLaunch + (kJoinElement * partials) : 0);
}

void for_each_plan(const TiledProduct& product, const auto& use) {
  const ProductShape& shape = product.shape;
  for (const Tiling& tiling : tilings_for(product.dtype, product.precision)) {
    if (shape.ragged && !tiling.takes_ragged) continue;
    // Worth trying are no split, and those that just fill each core with a few threadgroups.
    const int64_t groups = TilePlan{&tiling}.tiles(shape) * shape.batch;
    int64_t last = 0;
    for (const int64_t on_each_core : {0, 1, 2, 3, 4, 6, 8, 12}) {
      const int64_t parts = std::clamp<int64_t>(on_each_core * compute_units() / groups, 1, product.most_splits);
      const TilePlan plan{&tiling, split_into(parts, shape.k)};
      if (plan.split.count != std::exchange(last, plan.split.count)) use(plan, estimate_time(plan, shape));
    }
  }
}

TilePlan estimated_plan(const TiledProduct& product) {
  TilePlan best{};
  double least = INFINITY;
  for_each_plan(product, [&](const TilePlan& plan, double time) {
    if (time >= least) return;
    least = time;
    best = plan;
  });
  return best;
}

TilePlan measured_plan(const TiledProduct& product, c10::function_ref<void(const TilePlan&)> trial) {
  constexpr size_t kMaxPlans = 12;
  constexpr double kMaxSlowdown = 2;  // by the estimate
  const ProductShape& shape = product.shape;
  std::vector<std::pair<double, TilePlan>> plans;
  for_each_plan(product, [&](const TilePlan& plan, double time) { plans.emplace_back(time, plan); });
  std::ranges::stable_sort(plans, {}, &std::pair<double, TilePlan>::first);
  while (plans.size() > kMaxPlans || plans.back().first > kMaxSlowdown * plans.front().first) plans.pop_back();

  std::string task = product.kernel;
  const auto name = [&](int64_t value) { task.append(" ").append(std::to_string(value)); };
  for (const int64_t value : {static_cast<int64_t>(product.dtype), shape.batch, shape.m, shape.n, shape.k}) name(value);
  std::ranges::for_each(product.layout, name);
  for (const auto& [time, plan] : plans) {
    task.append("\n").append(plan.tiling->type);
    name(plan.split.count);
  }
  return plans[autotune(task, plans.size(), [&](size_t way) { trial(plans[way].second); })].second;
}

}  // namespace

TilePlan plan_tiles(const TiledProduct& product, c10::function_ref<void(const TilePlan&)> trial) {
  return trials_are_wanted() ? measured_plan(product, trial) : estimated_plan(product);
}

Split split_to_fill(int64_t groups, int64_t k, int64_t least_terms) {
  const int64_t most = std::clamp<int64_t>(k / least_terms, 1, 64);
  return split_into(std::clamp<int64_t>(2 * compute_units() / groups, 1, most), k);
}

}  // namespace ingot
