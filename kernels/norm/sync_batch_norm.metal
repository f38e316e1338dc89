// The steps of batch_norm.metal, taken apart so that processes can exchange their sums in between. `T` is the type to
// compute in, and `W` and `S` are those of the parameters and the running statistics. Those and results may be null.

#include "kernels/common/real_argument.h"
#include "kernels/norm/channel_norm.h"

template <typename T>
kernel void local_statistics(device const Moments<T>* partials, device T* means, device T* rstds,
                             constant MergeParams& params, constant RealArgument& eps,
                             uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<Moments<T>> scratch;
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  const ulong channel = team.index;
  const Moments<T> moments =
      merge_terms(team, params, params.splits, scratch, [&](ulong i) { return partials[channel * params.splits + i]; });
  if (team.member != 0 || channel >= params.teams) return;
  means[channel] = mean_of(moments);
  rstds[channel] = batch_rstd(moments, moments.count, real_value<T>(eps));
}

// The local statistics are [processes, channels].
template <typename T, typename S>
kernel void gather_statistics(device const T* local_means, device const T* local_rstds, device const T* counts,
                              device S* running_mean, device S* running_var, device T* means, device T* rstds,
                              constant ulong& processes, constant RealArgument& momentum, constant RealArgument& eps,
                              uint channel [[thread_position_in_grid]], uint channels [[threads_per_grid]]) {
  Moments<T> moments{};
  for (ulong i = 0; i < processes; ++i) {
    const T count = counts[i];
    const T rstd = local_rstds[i * channels + channel];
    Moments<T> local = moments_from(local_means[i * channels + channel], rstd == 0 ? T(0) : 1 / rstd, count);
    if (rstd != 0) local.squares -= real_value<T>(eps) * inverse_unit(local.unit) * inverse_unit(local.unit) * count;
    if (count > 0) moments = moments + local;
  }
  means[channel] = mean_of(moments);
  rstds[channel] = batch_rstd(moments, moments.count, real_value<T>(eps));
  const T rate = real_value<T>(momentum);
  const auto update = [&](device S* running, T value) {
    if (running) running[channel] = cast<S>(rate * value + (1 - rate) * cast<T>(running[channel]));
  };
  update(running_mean, mean_of(moments));
  update(running_var, variance_of(moments, moments.count - 1));
}

template <typename T, typename W>
kernel void forward_coefficients(device const W* weight, device const W* bias, device const T* means,
                                 device const T* rstds, device Coefficients<T>* coefficients,
                                 uint channel [[thread_position_in_grid]]) {
  coefficients[channel] = {means[channel], rstds[channel] * parameter_or(weight, channel, T(1)),
                           parameter_or(bias, channel, T(0)), 0};
}

template <typename T, typename W>
kernel void local_gradient_totals(device const GradientTotals<T>* partials, device const T* rstds, device T* plain,
                                  device T* centered, device W* grad_weight, device W* grad_bias,
                                  constant MergeParams& params, uint3 group [[threadgroup_position_in_grid]],
                                  uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<GradientTotals<T>> scratch;
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  const ulong channel = team.index;
  const GradientTotals<T> totals =
      merge_terms(team, params, params.splits, scratch, [&](ulong i) { return partials[channel * params.splits + i]; });
  if (team.member != 0 || channel >= params.teams) return;
  if (plain) plain[channel] = totals.plain;
  if (centered) centered[channel] = totals.centered;
  if (grad_weight) grad_weight[channel] = cast<W>(totals.centered * rstds[channel]);
  if (grad_bias) grad_bias[channel] = cast<W>(totals.plain);
}

template <typename T, typename W>
kernel void backward_coefficients(device const W* weight, device const T* means, device const T* rstds,
                                  device const T* plain, device const T* centered, device const int* counts,
                                  device Coefficients<T>* coefficients, constant ulong& processes,
                                  uint channel [[thread_position_in_grid]]) {
  long count = 0;
  for (ulong i = 0; i < processes; ++i) count += counts[i];
  const T w = parameter_or(weight, channel, T(1));
  coefficients[channel] = gradient_coefficients<T>({plain[channel] * w, centered[channel] * w}, T(count),
                                                   means[channel], rstds[channel], w);
}
