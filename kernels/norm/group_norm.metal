// From the partial sums of each image's channels to their coefficients. `T` is the type to compute in, and `W` that of
// the parameters and the statistics. Parameters and their gradients may be null.

#include "kernels/common/real_argument.h"
#include "kernels/norm/channel_norm.h"

// A team takes one group of one image.
template <typename T, typename W>
kernel void group_norm(device const Moments<T>* partials, device const W* weight, device const W* bias, device W* means,
                       device W* rstds, device Coefficients<T>* coefficients, constant MergeParams& params,
                       constant RealArgument& eps, uint3 group [[threadgroup_position_in_grid]],
                       uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<Moments<T>> scratch;
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  const ulong terms = params.group_size * params.splits;
  Moments<T> moments =
      merge_terms(team, params, terms, scratch, [&](ulong i) { return partials[team.index * terms + i]; });
  // Members merged in different orders, and so rounded differently. All take the first one's result.
  moments = team_sum(team, team.member == 0 ? moments : Moments<T>{}, scratch);
  if (team.index >= params.teams) return;

  const T rstd = inverse_deviation(moments.squares / T(params.count), moments.unit, real_value<T>(eps));
  if (team.member == 0) {
    means[team.index] = cast<W>(mean_of(moments));
    rstds[team.index] = cast<W>(rstd);
  }
  const ulong first = team.index % params.groups * params.group_size;
  for (ulong i = team.member; i < params.group_size; i += team.size) {
    coefficients[team.index * params.group_size + i] = {mean_of(moments), rstd * parameter_or(weight, first + i, T(1)),
                                                        parameter_or(bias, first + i, T(0)), 0};
  }
}

template <typename T, typename W>
kernel void group_norm_grad_input(device const GradientTotals<T>* partials, device const W* weight,
                                  device const W* means, device const W* rstds, device Coefficients<T>* coefficients,
                                  constant MergeParams& params, uint3 group [[threadgroup_position_in_grid]],
                                  uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<GradientTotals<T>> scratch;
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  const ulong terms = params.group_size * params.splits;
  const ulong first = team.index % params.groups * params.group_size;
  const GradientTotals<T> totals = merge_terms(team, params, terms, scratch, [&](ulong i) {
    const GradientTotals<T> part = partials[team.index * terms + i];
    const T w = parameter_or(weight, first + i / params.splits, T(1));
    return GradientTotals<T>{part.plain * w, part.centered * w};
  });
  if (team.index >= params.teams) return;

  for (ulong i = team.member; i < params.group_size; i += team.size) {
    coefficients[team.index * params.group_size + i] =
        gradient_coefficients(totals, T(params.count), cast<T>(means[team.index]), cast<T>(rstds[team.index]),
                              parameter_or(weight, first + i, T(1)));
  }
}

// A team takes one channel of all images.
template <typename T, typename W>
kernel void group_norm_grad_parameters(device const GradientTotals<T>* partials, device const W* rstds,
                                       device W* grad_weight, device W* grad_bias, constant MergeParams& params,
                                       constant ulong& images, uint3 group [[threadgroup_position_in_grid]],
                                       uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<GradientTotals<T>> scratch;
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  const ulong own_group = team.index / params.group_size;
  const GradientTotals<T> totals = merge_terms(team, params, images * params.splits, scratch, [&](ulong i) {
    const ulong image = i / params.splits;
    const GradientTotals<T> part = partials[(image * (params.teams - 1) + team.index) * params.splits + i];
    return GradientTotals<T>{part.plain, part.centered * cast<T>(rstds[image * params.groups + own_group])};
  });
  if (team.member != 0 || team.index >= params.teams) return;
  if (grad_weight) grad_weight[team.index] = cast<W>(totals.centered);
  if (grad_bias) grad_bias[team.index] = cast<W>(totals.plain);
}
