// What batch norm and group norm share with kernels/norm/channel_norm.metal. backend/engines/norm/channel_norm.h has
// the plan.
#pragma once

#include "kernels/common/divider.h"
#include "kernels/common/moments.h"
#include "kernels/common/team.h"

namespace ingot {

// For [images, channels, plane]. The packs that cover a channel's planes are its items, and a team sums `span` of them.
template <typename Index>
struct PlaneParams {
  Divider<Index> channels;
  Divider<Index> plane;
  Divider<Index> packs;       // that cover a plane
  Divider<Index> per_center;  // channels that share a mean
  Index elements;
  Index items;
  Index span;
  Index splits;
  uint32_t team_size;
};

// For [batches, rows, channels]. A threadgroup takes a tile of `lanes` packs in each of `span` rows.
template <typename Index>
struct ColumnParams {
  Divider<Index> tiles;  // in a row
  Divider<Index> splits;
  Divider<Index> per_center;
  Index batches;
  Index rows;
  Index channels;
  Index span;
  uint32_t lanes;
};

// For the kernels that turn partial sums into coefficients.
struct MergeParams {
  uint64_t teams;
  uint64_t splits;  // of each channel
  uint64_t count;   // elements that have one mean
  uint64_t groups;
  uint64_t group_size;  // in channels
  uint32_t team_size;
};

template <typename T>
struct alignas(2 * sizeof(T)) GradientTotals {
  T plain;
  T centered;  // each term times the input's distance from its mean
};

// A channel's result is (x - center) * slope + offset. The backward pass adds gain * grad_output, and holds its slope
// as a signed square root, because the slope itself underflows where the variance is huge.
template <typename T>
struct alignas(16) Coefficients {
  T center;
  T slope;
  T offset;
  T gain;
};

#ifdef __METAL_VERSION__

template <typename T>
GradientTotals<T> operator+(GradientTotals<T> a, GradientTotals<T> b) {
  return {a.plain + b.plain, a.centered + b.centered};
}

// The team's total of term(0) to term(count - 1). Inactive teams must call it too, and read nothing.
template <typename Total, typename Term>
Total merge_terms(Team<ulong> team, constant MergeParams& params, ulong count, threadgroup TeamScratch<Total>& scratch,
                  Term term) {
  Total total{};
  if (team.index < params.teams) {
    for (ulong i = team.member; i < count; i += team.size) total = total + Total(term(i));
  }
  return team_sum(team, total, scratch);
}

// As in PyTorch, a constant channel with no `eps` gets 0.
template <typename T>
T batch_rstd(Moments<T> moments, T count, T eps) {
  return moments.squares == 0 && eps == 0 ? T(0) : inverse_deviation(moments.squares / count, moments.unit, eps);
}

template <typename T, typename W>
T parameter_or(device const W* parameter, ulong channel, T absent) {
  return parameter ? cast<T>(parameter[channel]) : absent;
}

// `totals` are weighted, and cover the `count` elements that share the mean.
template <typename T>
Coefficients<T> gradient_coefficients(GradientTotals<T> totals, T count, T mean, T rstd, T weight) {
  const T projection = totals.centered * rstd / count;
  return {mean, copysign(sqrt(fabs(projection)) * rstd, -projection), -totals.plain / count * rstd, weight * rstd};
}

#endif

}  // namespace ingot
