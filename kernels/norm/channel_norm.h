// What batch norm and group norm share with kernels/norm/channel_norm.metal. backend/engines/norm/channel_norm.h has
// the plan.
#pragma once

#include "kernels/common/divider.h"
#include "kernels/common/team.h"

#ifdef __METAL_VERSION__
#include "kernels/common/numeric.h"
#endif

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
  Index shares;
  uint32_t team_size;
};

// For [batches, rows, channels]. A threadgroup takes a tile of `lanes` packs in each of `span` rows.
template <typename Index>
struct ColumnParams {
  Divider<Index> tiles;  // in a row
  Divider<Index> shares;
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
  uint64_t shares;  // of each channel
  uint64_t count;   // elements that have one mean
  uint64_t groups;
  uint64_t group_size;  // in channels
  uint32_t team_size;
};

template <typename T>
struct Moments {
  T count;
  T mean;
  T squares;  // of the distances from the mean
};

template <typename T>
struct alignas(2 * sizeof(T)) GradientTotals {
  T plain;
  T centered;  // each term times the input's distance from its mean
};

// A channel's result is (x - center) * slope + offset, plus gain * grad_output in the backward pass.
template <typename T>
struct alignas(16) Coefficients {
  T center;
  T slope;
  T offset;
  T gain;
};

#ifdef __METAL_VERSION__

// Chan's formula, which does not cancel when the mean is large.
template <typename T>
Moments<T> operator+(Moments<T> a, Moments<T> b) {
  const T count = a.count + b.count;
  const T gap = b.mean - a.mean;
  const T step = a.count == 0 ? gap : gap * rough_ratio(b.count, count);
  return {count, a.mean + step, a.squares + b.squares + gap * a.count * step};
}

template <typename T>
GradientTotals<T> operator+(GradientTotals<T> a, GradientTotals<T> b) {
  return {a.plain + b.plain, a.centered + b.centered};
}

// The team's total of term(0) to term(count - 1). Surplus teams must call it too, and read nothing.
template <typename Total, typename Term>
Total merge_terms(Team<ulong> team, constant MergeParams& params, ulong count, threadgroup TeamScratch<Total>& scratch,
                  Term term) {
  Total total{};
  if (team.index < params.teams) {
    for (ulong i = team.member; i < count; i += team.size) total = total + Total(term(i));
  }
  return team_sum(team, total, scratch);
}

template <typename T, typename W>
T parameter_or(device const W* parameter, ulong channel, T absent) {
  return parameter ? cast<T>(parameter[channel]) : absent;
}

// `totals` are weighted, and cover the `count` elements that share the mean.
template <typename T>
Coefficients<T> gradient_coefficients(GradientTotals<T> totals, T count, T mean, T rstd, T weight) {
  return {mean, -totals.centered * rstd / count * rstd * rstd, -totals.plain / count * rstd, weight * rstd};
}

#endif

}  // namespace ingot
