#include "backend/engines/reduce/reduction.h"

#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <cmath>

#include "backend/launch/axes.h"
#include "backend/launch/teams.h"
#include "kernels/reduce/reduce_params.h"

namespace ingot {
namespace {

const KernelTemplate kInner("reduce/reduce.metal", "reduce_inner");
const KernelTemplate kOuter("reduce/reduce.metal", "reduce_outer");

constexpr int64_t kMaxSplits = 4096;
constexpr int64_t kMinAccessesPerThread = 8;     // fewer do not pay for a second launch
constexpr int64_t kMaxAccessesPerThread = 4096;  // a longer serial sum loses accuracy

// Kept axes have the strides of the input and of the two results.
struct Layout {
  Axes kept;
  Axes reduced;
};

struct Plan {
  const KernelTemplate* kernel;
  int64_t width;
  int64_t team_size;
  int64_t teams;
  int64_t accesses;  // by each team
};

Layout lay_out(const Tensor& input, DimSet dims, const Tensor& result, const Tensor& second) {
  const auto stride = [&](const Tensor& tensor, int64_t dim, int64_t kept_dim) {
    return tensor.defined() ? tensor.stride(tensor.dim() == input.dim() ? dim : kept_dim) : 0;
  };
  Layout layout;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    if (dims[dim]) {
      layout.reduced.push_back({input.size(dim), {input.stride(dim), 0, 0}});
    } else {
      const auto kept_dim = static_cast<int64_t>(layout.kept.size());
      layout.kept.push_back(
          {input.size(dim), {input.stride(dim), stride(result, dim, kept_dim), stride(second, dim, kept_dim)}});
    }
  }
  simplify(layout.kept);
  simplify(layout.reduced);
  return layout;
}

// Whether the first of `along` is a whole number of aligned packs, wherever it starts.
bool is_whole_packs(const Tensor& input, const Axes& along, const Axes& others, int64_t width) {
  const auto steps_by_packs = [width](const Axis& axis) { return axis.strides[0] % width == 0; };
  return along[0].strides[0] == 1 && along[0].size % width == 0 && is_aligned(input, width * input.element_size()) &&
         std::all_of(along.begin() + 1, along.end(), steps_by_packs) && std::ranges::all_of(others, steps_by_packs);
}

Plan plan_inner(const Tensor& input, const Layout& layout) {
  const Axes& reduced = layout.reduced;
  int64_t width = kWidestAccess / input.element_size();
  const bool is_one_run = reduced.empty() || (reduced.size() == 1 && reduced[0].strides[0] == 1);
  if (!is_one_run && !is_whole_packs(input, reduced, layout.kept, width)) width = 1;
  const int64_t accesses = ceil_div(count(reduced), width);
  const int64_t teams = count(layout.kept);
  return {&kInner, width, choose_team_size(teams, accesses), teams, accesses};
}

Plan plan_outer(const Tensor& input, const Layout& layout) {
  constexpr int64_t kMaxAccumulators = 4;
  constexpr int64_t kCoalescedColumns = 32;
  int64_t width = std::min(kWidestAccess / input.element_size(), kMaxAccumulators);
  if (!is_whole_packs(input, layout.kept, layout.reduced, width)) width = 1;
  const int64_t accesses = count(layout.reduced);
  const int64_t teams = count(layout.kept) / width;
  const int64_t most_rows = kTeamGroupSize / std::min(next_power_of_two(teams), kCoalescedColumns);
  const int64_t wanted_rows = teams < threads_to_fill() ? accesses / 4 : accesses / 256;
  return {&kOuter, width, std::min(next_power_of_two(wanted_rows), most_rows), teams, accesses};
}

Plan choose_plan(const Tensor& input, const Layout& layout) {
  if (layout.kept.empty() || layout.kept[0].strides[0] == 0) return plan_inner(input, layout);
  const int64_t reduced_stride = layout.reduced.empty() ? 0 : layout.reduced[0].strides[0];
  const bool reduced_is_denser = reduced_stride != 0 && reduced_stride <= layout.kept[0].strides[0];
  return reduced_is_denser ? plan_inner(input, layout) : plan_outer(input, layout);
}

int64_t choose_splits(const Plan& plan) {
  const int64_t per_thread = plan.accesses / plan.team_size;
  // Several waves of threadgroups, so that the last, partly empty one matters little.
  const int64_t threads = plan.teams * plan.team_size;
  const int64_t to_fill = threads < threads_to_fill() ? ceil_div(4 * threads_to_fill(), threads) : 1;
  const int64_t splits =
      std::max(std::min(to_fill, per_thread / kMinAccessesPerThread), per_thread / kMaxAccessesPerThread);
  return std::clamp<int64_t>(splits, 1, kMaxSplits);
}

struct Call {
  const Reducer& reducer;
  ScalarType input_dtype;
  const Tensor& result;
  const Tensor& second;
  double argument;
};

// With `merges`, the source holds accumulators. Returns the partial ones, if there are several splits.
Tensor run(const Call& call, const Tensor& source, const Layout& layout, const Plan& plan, int64_t splits,
           bool merges) {
  const int64_t outputs = count(layout.kept);
  const bool wide = needs_wide_index(
      std::max({outputs * splits, static_cast<int64_t>(readable_span(source).size) / source.element_size(),
                static_cast<int64_t>(std::max(readable_span(call.result).size, readable_span(call.second).size)),
                count(layout.reduced), outputs}));
  const StridedOffsets kept = offsets_of(layout.kept, 3, wide);
  const StridedOffsets reduced = offsets_of(layout.reduced, 1, wide);

  const std::array<uint64_t, 8> key{TemplateArgument(call.reducer.functor).key(),
                                    TemplateArgument(call.input_dtype).key(),
                                    TemplateArgument(call.result.scalar_type()).key(),
                                    TemplateArgument(merges).key(),
                                    TemplateArgument(plan.width).key(),
                                    TemplateArgument(wide).key(),
                                    TemplateArgument(kept.rank()).key(),
                                    TemplateArgument(reduced.rank()).key()};
  Kernel& kernel = plan.kernel->find(key, [&] {
    const std::string op = c10::str(call.reducer.functor, "<", metal_type(call.input_dtype), ", ",
                                    metal_type(call.result.scalar_type()), ">");
    return c10::str(merges ? "Merge<" + op + ">" : op, ", ", plan.width, ", ", index_type(wide), ", ", kept.rank(),
                    ", ", reduced.rank());
  });

  Tensor partials;
  if (splits > 1) partials = at::empty({outputs * splits * kMaxAccumulatorBytes}, source.options().dtype(at::kByte));
  const ReduceParams params{static_cast<uint64_t>(outputs), static_cast<uint64_t>(count(layout.reduced)),
                            real_argument(call.argument), static_cast<uint32_t>(plan.team_size),
                            static_cast<uint32_t>(splits)};
  launch(kernel, team_grid(plan.teams, plan.team_size, splits), reads(source),
         splits > 1 ? Operand() : writes(call.result), splits > 1 ? Operand() : writes(call.second), writes(partials),
         params, kept.operand(), reduced.operand());
  return partials;
}

}  // namespace

Reducer norm_reducer(double p) {
  const auto functor = [p] {
    if (std::isinf(p)) return p > 0 ? "NormMax" : "NormMin";
    if (p == 0) return "CountNonzero";
    if (p == 1) return "Norm1";
    return p == 2 ? "Norm2" : "NormP";
  };
  return {"norm", functor(), kInexact};
}

DimSet reduced_dims(const Tensor& input, at::OptionalIntArrayRef dims) {
  if (dims.has_value() && !dims->empty()) return at::dim_list_to_bitset(dims, input.dim());
  return at::dim_list_to_bitset(std::nullopt, input.dim());
}

at::DimVector reduced_shape(const Tensor& input, DimSet dims, bool keepdim) {
  at::DimVector shape;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    if (!dims[dim] || keepdim) shape.push_back(dims[dim] ? 1 : input.size(dim));
  }
  return shape;
}

void reduce(const Reducer& reducer, const Tensor& input, DimSet dims, const Tensor& result, const Tensor& second,
            double argument) {
  check_dtype(reducer.op, input.scalar_type(), reducer.dtypes);
  check_dtype(reducer.op, result.scalar_type(), kAllDTypes);
  if (result.numel() == 0) return;
  const Call call{reducer, input.scalar_type(), result, second, argument};
  Layout layout = lay_out(input, dims, result, second);
  const Plan plan = choose_plan(input, layout);
  const int64_t splits = choose_splits(plan);
  const Tensor partials = run(call, input, layout, plan, splits, false);
  if (splits == 1) return;

  int64_t stride = splits;
  for (Axis& axis : layout.kept) {
    axis.strides[0] = stride;
    stride *= axis.size;
  }
  layout.reduced = {{splits, {1, 0, 0}}};
  const int64_t outputs = count(layout.kept);
  run(call, partials, layout, {&kInner, 1, choose_team_size(outputs, splits), outputs, splits}, 1, true);
}

void reduce(const Reducer& reducer, const TensorIteratorBase& iter, double argument) {
  const Tensor& input = iter.tensor(iter.noutputs());
  const Tensor& result = iter.tensor(0);
  DimSet dims;
  for (int64_t dim = 0; dim < input.dim(); ++dim) dims[dim] = result.size(dim) != input.size(dim);
  reduce(reducer, input, dims, result, {}, argument);
}

}  // namespace ingot
