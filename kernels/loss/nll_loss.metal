#include "kernels/common/numeric.h"
#include "kernels/common/team.h"
#include "kernels/device_error.h"
#include "kernels/loss/nll_loss_params.h"

// Calls use(offset of the target class in the input, its weight), unless the target is ignored or out of range.
template <typename X, typename Target, typename Use>
void with_target(long sample, device const Target* targets, device const X* weights, constant NllLossParams& params,
                 device ErrorSink* errors, Use use) {
  const long target = targets[sample];
  if (target == params.ignore_index) return;
  if (target < 0 || target >= params.classes) {
    return report_error(errors, ErrorCode::TargetOutOfRange, target, params.classes);
  }
  const long batch = params.inner == 1 ? sample : sample / params.inner;
  const long offset = (batch * params.classes + target) * params.inner + (sample - batch * params.inner);
  use(offset, weights ? cast<opmath_t<X>>(weights[target]) : opmath_t<X>(1));
}

template <typename X, typename Target>
kernel void nll_loss_each(device const X* input, device const Target* targets, device const X* weights,
                          device X* losses, constant NllLossParams& params, device ErrorSink* errors,
                          uint sample [[thread_position_in_grid]]) {
  using T = opmath_t<X>;
  T loss = 0;
  with_target(sample, targets, weights, params, errors,
              [&](long offset, T weight) { loss = -cast<T>(input[offset]) * weight; });
  losses[sample] = cast<X>(loss);
}

template <typename T>
struct LossSums {
  T loss;
  T weight;

  LossSums operator+(LossSums other) const { return {loss + other.loss, weight + other.weight}; }
};

// Each threadgroup sums one split of the samples.
template <typename X, typename Target>
kernel void nll_loss_partials(device const X* input, device const Target* targets, device const X* weights,
                              device LossSums<opmath_t<X>>* partials, constant NllLossParams& params,
                              device ErrorSink* errors, uint3 group [[threadgroup_position_in_grid]],
                              uint3 groups [[threadgroups_per_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<LossSums<T>> scratch;
  LossSums<T> sums{0, 0};
  for (long sample = group.x * kTeamGroupSize + tid; sample < params.samples; sample += groups.x * kTeamGroupSize) {
    with_target(sample, targets, weights, params, errors,
                [&](long offset, T weight) { sums = sums + LossSums<T>{-cast<T>(input[offset]) * weight, weight}; });
  }
  sums = team_sum(join_team<uint>(kTeamGroupSize, group, tid), sums, scratch);
  if (tid == 0) partials[group.x] = sums;
}

// One threadgroup, with a thread for each partial sum.
template <typename X>
kernel void nll_loss_total(device const LossSums<opmath_t<X>>* partials, device X* loss, device X* total_weight,
                           constant uint& count, constant uint& average, uint3 group [[threadgroup_position_in_grid]],
                           uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<LossSums<T>> scratch;
  LossSums<T> sums{0, 0};
  if (tid < count) sums = partials[tid];
  sums = team_sum(join_team<uint>(kTeamGroupSize, group, tid), sums, scratch);
  if (tid != 0) return;
  *loss = cast<X>(average ? sums.loss / sums.weight : sums.loss);
  *total_weight = cast<X>(sums.weight);
}

// The gradient starts as zeros.
template <typename X, typename Target>
kernel void nll_loss_backward(device const X* grad_output, device const Target* targets, device const X* weights,
                              device const X* total_weight, device X* grad_input, constant NllLossParams& params,
                              constant uint& grad_stride, constant uint& average, device ErrorSink* errors,
                              uint sample [[thread_position_in_grid]]) {
  using T = opmath_t<X>;
  T grad = cast<T>(grad_output[sample * grad_stride]);
  if (average) grad /= cast<T>(*total_weight);
  with_target(sample, targets, weights, params, errors,
              [&](long offset, T weight) { grad_input[offset] = cast<X>(-grad * weight); });
}
