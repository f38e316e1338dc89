// A team for each channel turns its partial sums into coefficients. `T` is the type to compute in, `W` that of the
// weight and bias, and `S` that of the given statistics. Parameters and optional results may be null.

#include "kernels/common/real_argument.h"
#include "kernels/norm/channel_norm.h"

// Without `partials`, the running statistics are used and not updated. Without `coefficients`, `rstds` gets variances.
template <typename T, typename W, typename S>
kernel void batch_norm(device const Moments<T>* partials, device const W* weight, device const W* bias,
                       device S* running_mean, device S* running_var, device T* means, device T* rstds,
                       device Coefficients<T>* coefficients, constant MergeParams& params,
                       constant RealArgument& momentum, constant RealArgument& eps,
                       uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<Moments<T>> scratch;
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  const ulong channel = team.index;
  const Moments<T> moments =
      merge_terms(team, params, params.splits, scratch, [&](ulong i) { return partials[channel * params.splits + i]; });
  if (team.member != 0 || channel >= params.teams) return;

  const T old_mean = parameter_or<T, S>(running_mean, channel, 0);
  const T old_variance = parameter_or<T, S>(running_var, channel, 0);
  const T mean = partials ? mean_of(moments) : old_mean;
  const T epsilon = real_value<T>(eps);
  const T variance = (partials ? variance_of(moments, T(params.count)) : old_variance) + epsilon;
  const T rstd = partials ? batch_rstd(moments, T(params.count), epsilon) : rsqrt(variance);
  means[channel] = mean;
  rstds[channel] = coefficients ? rstd : variance;
  if (coefficients) {
    coefficients[channel] = {mean, rstd * parameter_or(weight, channel, T(1)), parameter_or(bias, channel, T(0)), 0};
  }

  if (!partials) return;
  const T rate = real_value<T>(momentum);
  if (running_mean) running_mean[channel] = cast<S>(rate * mean + (1 - rate) * old_mean);
  if (running_var) {
    running_var[channel] = cast<S>(rate * variance_of(moments, T(params.count - 1)) + (1 - rate) * old_variance);
  }
}

// In training `rstds_or_variances` holds inverse standard deviations. Otherwise it holds running variances, and the
// coefficients are for a forward pass over grad_output, as the input does not matter.
template <typename T, typename W, typename S, bool Training>
kernel void batch_norm_backward(device const GradientTotals<T>* partials, device const W* weight, device const S* means,
                                device const S* rstds_or_variances, device W* grad_weight, device W* grad_bias,
                                device Coefficients<T>* coefficients, constant MergeParams& params,
                                constant RealArgument& eps, uint3 group [[threadgroup_position_in_grid]],
                                uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<GradientTotals<T>> scratch;
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  const ulong channel = team.index;
  const GradientTotals<T> totals =
      merge_terms(team, params, params.splits, scratch, [&](ulong i) { return partials[channel * params.splits + i]; });
  if (team.member != 0 || channel >= params.teams) return;

  const T given = cast<T>(rstds_or_variances[channel]);
  const T rstd = Training ? given : rsqrt(given + real_value<T>(eps));
  const T w = parameter_or(weight, channel, T(1));
  if (grad_weight) grad_weight[channel] = cast<W>(totals.centered * rstd);
  if (grad_bias) grad_bias[channel] = cast<W>(totals.plain);
  if constexpr (Training) {
    coefficients[channel] = gradient_coefficients<T>({totals.plain * w, totals.centered * w}, T(params.count),
                                                     cast<T>(means[channel]), rstd, w);
  } else {
    coefficients[channel] = {0, w * rstd, 0, 0};
  }
}
