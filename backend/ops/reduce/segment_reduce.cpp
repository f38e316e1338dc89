#include "generated/ops/reduce/segment_reduce.h"

#include <ATen/native/SegmentReduce.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/zeros.h>

#include "backend/launch/rows.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "kernels/reduce/segment_reduce_params.h"

namespace ingot {
namespace {

using at::native::ReductionType;

const KernelTemplate kForward("reduce/segment_reduce.metal", "segment_reduce");
const KernelTemplate kBackward("reduce/segment_reduce.metal", "segment_reduce_backward");

constexpr const char* kOp = "segment_reduce";

const char* reducer_for(ReductionType reduction) {
  switch (reduction) {
    case ReductionType::MAX: return "Max";
    case ReductionType::MIN: return "Min";
    case ReductionType::MEAN: return "Mean";
    case ReductionType::PROD: return "Prod";
    default: return "Sum";
  }
}

struct Plan {
  Tensor offsets;
  at::DimVector shape;  // of the results
  const char* index_type;
  Grid grid;
  SegmentReduceParams params;
};

// The last dimension of `bounds`, which are lengths or offsets, is the one of `data` that is cut.
Plan make_plan(const Tensor& data, const Tensor& bounds, bool are_lengths, const std::optional<Scalar>& initial) {
  check_dtype(kOp, data.scalar_type(), kFloats);
  check_dtype(kOp, bounds.scalar_type(), {at::kInt, at::kLong});
  const int64_t axis = bounds.dim() - 1;
  TORCH_CHECK(axis >= 0 && axis < data.dim() && bounds.sizes().slice(0, axis) == data.sizes().slice(0, axis) &&
                  (are_lengths || bounds.size(axis) > 0),
              kOp, ": segments of shape ", bounds.sizes(), " do not fit data of shape ", data.sizes());
  const Tensor offsets = are_lengths ? at::constant_pad_nd(bounds, {1, 0}).cumsum(axis) : bounds.to(at::kLong);
  const int64_t segments = offsets.size(axis) - 1;
  at::DimVector shape(data.sizes());
  shape[axis] = segments;
  const int64_t results = c10::multiply_integers(shape);

  // Teams suit a segment of the mean length, except that a CPU driver cuts long loops short.
  constexpr int64_t kMaxCpuRounds = 16384;
  const RowShape whole = RowShape::along(data, axis);
  const RowShape mean{whole.outer * segments, ceil_div(whole.length, std::max<int64_t>(segments, 1)), whole.inner};
  int64_t team_size = plan_rows(mean, 1).params.team_size;
  if (is_cpu_device()) {
    team_size = std::clamp<int64_t>(next_power_of_two(whole.length / kMaxCpuRounds), team_size, kTeamGroupSize);
  }
  return {offsets.contiguous(),
          shape,
          index_type(needs_wide_index(std::max({data.numel(), results, offsets.numel()}))),
          team_grid(results, team_size),
          {static_cast<uint64_t>(results), whole.length, static_cast<uint64_t>(segments),
           static_cast<uint64_t>(whole.inner), real_argument(initial ? initial->toDouble() : 0), initial.has_value(),
           static_cast<uint32_t>(team_size)}};
}

template <bool kAreLengths>
Tensor forward(ReductionType reduction, const Tensor& data, const Tensor& bounds, int64_t /*axis*/,
               const std::optional<Scalar>& initial) {
  const Plan plan = make_plan(data, bounds, kAreLengths, initial);
  Tensor results = at::empty(plan.shape, data.options());
  launch(kForward(reducer_for(reduction), data.scalar_type(), plan.index_type), plan.grid, writes(results),
         reads_dense(data), reads(plan.offsets), plan.params, error_sink(kOp));
  return results;
}

template <bool kAreLengths>
Tensor backward(const Tensor& grad, const Tensor& results, const Tensor& data, ReductionType reduction,
                const Tensor& bounds, int64_t /*axis*/, const std::optional<Scalar>& initial) {
  const Plan plan = make_plan(data, bounds, kAreLengths, initial);
  for (const Tensor& given : {grad, results}) {
    TORCH_CHECK(given.sizes() == IntArrayRef(plan.shape) && given.scalar_type() == data.scalar_type(), kOp,
                ": expected the output and its gradient to be ", data.scalar_type(), " of shape ",
                IntArrayRef(plan.shape), ", but got ", given.scalar_type(), " of shape ", given.sizes());
  }
  Tensor data_grad = at::zeros(data.sizes(), data.options());
  launch(kBackward(reducer_for(reduction), data.scalar_type(), plan.index_type), plan.grid, writes(data_grad),
         reads_dense(grad), reads_dense(results), reads_dense(data), reads(plan.offsets), plan.params, error_sink(kOp));
  return data_grad;
}

}  // namespace

INGOT_STUB("segment_reduce", _segment_reduce_lengths_stub, forward<true>);
INGOT_STUB("segment_reduce", _segment_reduce_offsets_stub, forward<false>);
INGOT_STUB("_segment_reduce_backward", _segment_reduce_lengths_backward_stub, backward<true>);
INGOT_STUB("_segment_reduce_backward", _segment_reduce_offsets_backward_stub, backward<false>);

}  // namespace ingot
