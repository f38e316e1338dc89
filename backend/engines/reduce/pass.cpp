#include "backend/engines/reduce/pass.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "backend/fusion/fusion.h"
#include "backend/launch/opmath.h"
#include "backend/launch/planner.h"
#include "backend/launch/teams.h"
#include "backend/launch/template_type.h"
#include "kernels/reduce/reduce_params.h"

namespace ingot {
namespace {

const KernelTemplate kInner("reduce/reduce.metal", "reduce_inner");
const KernelTemplate kOuter("reduce/reduce.metal", "reduce_outer");

struct Plan {
  const KernelTemplate* kernel;
  int64_t width;
  int64_t teams;
  int64_t accesses;  // by each team
  int64_t team_size;
  int64_t splits = 1;
};

int64_t widest_pack(const ReduceLoader& loader) {
  return loader.kind == ReduceLoader::Kind::Accumulators ? 1 : kWidestAccess / loader.first.element_size();
}

// Whether in every input the first of `along` is a whole number of aligned packs, wherever it starts.
bool is_whole_packs(const ReduceLoader& loader, const Axes& along, const Axes& others, int64_t width) {
  for (size_t t = 0; t < loader.inputs(); ++t) {
    const Tensor& input = t == 0 ? loader.first : *loader.second;
    const auto steps_by_packs = [=](const Axis& axis) { return axis.strides[t] % width == 0; };
    if (along[0].strides[t] != 1 || along[0].size % width != 0 || !is_aligned(input, width * input.element_size()) ||
        !std::all_of(along.begin() + 1, along.end(), steps_by_packs) || !std::ranges::all_of(others, steps_by_packs)) {
      return false;
    }
  }
  return true;
}

// Whether each output's elements are one dense run, which starts at the same place in a pack in every input.
bool is_one_run(const ReduceLoader& loader, const ReduceAxes& axes) {
  if (axes.reduced.size() > 1 || (axes.reduced.size() == 1 && axes.reduced[0].strides[0] != 1)) return false;
  if (loader.inputs() == 1) return true;
  const auto is_alike = [](const Axis& axis) { return axis.strides[0] == axis.strides[1]; };
  return (readable_span(loader.first).address - readable_span(*loader.second).address) % kWidestAccess == 0 &&
         std::ranges::all_of(axes.reduced, is_alike) && std::ranges::all_of(axes.kept, is_alike);
}

Plan plan_inner(const ReduceLoader& loader, const ReduceAxes& axes) {
  int64_t width = widest_pack(loader);
  if (!is_one_run(loader, axes) && (axes.reduced.empty() || !is_whole_packs(loader, axes.reduced, axes.kept, width))) {
    width = 1;
  }
  const int64_t accesses = ceil_div(count(axes.reduced), width);
  const int64_t teams = count(axes.kept);
  return {.kernel = &kInner,
          .width = width,
          .teams = teams,
          .accesses = accesses,
          .team_size = Planner::current().row_team_size(teams, accesses)};
}

Plan plan_outer(const ReduceLoader& loader, const ReduceAxes& axes) {
  constexpr int64_t kMaxAccumulators = 4;  // in a thread's registers
  int64_t width = std::min(widest_pack(loader), kMaxAccumulators);
  if (!is_whole_packs(loader, axes.kept, axes.reduced, width)) width = 1;
  const int64_t accesses = count(axes.reduced);
  const int64_t teams = count(axes.kept) / width;
  return {.kernel = &kOuter,
          .width = width,
          .teams = teams,
          .accesses = accesses,
          .team_size = Planner::current().column_team_size(teams, accesses)};
}

bool reduces_densest_axis(const ReduceAxes& axes) {
  if (axes.kept.empty() || axes.kept[0].strides[0] == 0) return true;
  const int64_t stride = axes.reduced.empty() ? 0 : axes.reduced[0].strides[0];
  return stride != 0 && stride <= axes.kept[0].strides[0];
}

// The largest count or offset that the kernel computes.
int64_t largest_index(const ReduceAxes& axes, int64_t splits) {
  std::array<int64_t, Axis::kMaxTensors> last{};
  for (const Axes* group : {&axes.kept, &axes.reduced}) {
    for (const Axis& axis : *group) {
      for (size_t t = 0; t < last.size(); ++t) last[t] += (axis.size - 1) * axis.strides[t];
    }
  }
  return std::max({std::ranges::max(last) + splits, count(axes.kept), count(axes.reduced)});
}

TemplateType loader_type(const ReduceLoader& loader, const TemplateType& reducer) {
  if (loader.kind == ReduceLoader::Kind::Accumulators) return TemplateType("LoadAccumulators", reducer);
  if (loader.kind == ReduceLoader::Kind::Elements) return TemplateType("Load", loader.first.scalar_type());
  return TemplateType("LoadFused", loader.functor, loader.first.scalar_type());
}

fusion::Reduction fusable(const TypedReducer& reducer, const Tensor& input, const ReduceEpilogue& epilogue,
                          const ReduceAxes& axes, const Plan& plan) {
  const bool has_second = epilogue.second != nullptr && epilogue.second->defined();
  fusion::Reduction reduction{.functor = reducer.functor,
                              .result = reducer.result,
                              .width = plan.width,
                              .input = input,
                              .outputs = {&epilogue.first, has_second ? epilogue.second : nullptr}};
  if (plan.kernel != &kInner || plan.width == 1 || axes.reduced.size() != 1 ||
      epilogue.kind != ReduceEpilogue::Kind::Results)
    return reduction;
  reduction.rows = {.rows = plan.teams, .length = axes.reduced[0].size, .team_size = plan.team_size};
  for (const Axis& axis : axes.kept) {
    for (size_t i = 0; i < 2; ++i) reduction.row_layouts.at(i).append({axis.size, axis.strides.at(1 + i)});
  }
  return reduction;
}

void launch_pass(const TypedReducer& reducer, const ReduceLoader& loader, const ReduceEpilogue& epilogue,
                 const ReduceAxes& axes, const Plan& plan) {
  const bool wide = needs_wide_index(largest_index(axes, plan.splits));
  const StridedOffsets kept = offsets_of(axes.kept, loader.inputs() + 2, wide);
  const StridedOffsets reduced = offsets_of(axes.reduced, loader.inputs(), wide);
  const TemplateType op(reducer.functor, reducer.input, reducer.result);
  const TemplateType store(epilogue.kind == ReduceEpilogue::Kind::Results ? "StoreResults" : "StoreAccumulators", op);
  Kernel& kernel = instantiate(*plan.kernel, op, loader_type(loader, op), store, plan.width, index_type(wide),
                               kept.rank(), reduced.rank());
  const ReduceParams params{.outputs = static_cast<uint64_t>(count(axes.kept)),
                            .length = static_cast<uint64_t>(count(axes.reduced)),
                            .argument = real_argument(reducer.argument),
                            .team_size = static_cast<uint32_t>(plan.team_size),
                            .splits = static_cast<uint32_t>(plan.splits)};
  // An expanded input has far more elements than bytes.
  constexpr double kFlopsPerElement = 8;
  const double flops = kFlopsPerElement * static_cast<double>(params.outputs) * static_cast<double>(params.length);
  const std::array<Operand, 7> operands{reads(loader.first),
                                        loader.second ? reads(*loader.second) : Operand(),
                                        writes(epilogue.first),
                                        epilogue.second ? writes(*epilogue.second) : Operand(),
                                        params,
                                        kept.operand(),
                                        reduced.operand()};
  const Launch plain{kernel, team_grid(plan.teams, plan.team_size, plan.splits).with_flops(flops), operands};
  if (loader.kind != ReduceLoader::Kind::Elements || wide) return dispatch(current_stream(), plain);
  fusion::launch_reduction(plain, fusable(reducer, loader.first, epilogue, axes, plan));
}

}  // namespace

Tensor TypedReducer::empty_accumulators(int64_t count, const Tensor& like) const {
  const auto size = [](ScalarType dtype) { return c10::elementSize(opmath(dtype)); };
  const auto each = static_cast<int64_t>(accumulator_bytes(size(input), size(result)));
  return at::empty({count * each}, like.options().dtype(at::kByte));
}

void run_reduction(const TypedReducer& reducer, const ReduceLoader& loader, const ReduceEpilogue& epilogue,
                   ReduceAxes axes) {
  simplify(axes.kept);
  simplify(axes.reduced);
  Plan plan = reduces_densest_axis(axes) ? plan_inner(loader, axes) : plan_outer(loader, axes);
  plan.splits = Planner::current().splits(plan.teams, plan.team_size, plan.accesses);
  if (plan.splits == 1) return launch_pass(reducer, loader, epilogue, axes, plan);

  // The first pass writes [outputs, splits] accumulators, and the second merges each row of them.
  const Tensor partials = reducer.empty_accumulators(count(axes.kept) * plan.splits, loader.first);
  ReduceAxes merging{.kept = {}, .reduced = {{plan.splits, {1}}}};
  int64_t stride = plan.splits;
  for (Axis& axis : axes.kept) {
    const int64_t first = std::exchange(axis.strides[loader.inputs()], stride);
    const int64_t second = std::exchange(axis.strides[loader.inputs() + 1], 0);
    merging.kept.push_back({axis.size, {stride, first, second}});
    stride *= axis.size;
  }
  launch_pass(reducer, loader, {ReduceEpilogue::Kind::Accumulators, partials}, axes, plan);
  const ReduceLoader accumulators{ReduceLoader::Kind::Accumulators, partials};
  launch_pass(reducer, accumulators, epilogue, merging, plan_inner(accumulators, merging));
}

}  // namespace ingot
