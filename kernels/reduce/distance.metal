// p-norms of the differences between rows. A norm is `finish` of the `merge` of each column's `term`, and `slope` is
// its derivative by one difference that is not 0.
#include "kernels/common/numeric.h"
#include "kernels/common/team.h"
#include "kernels/reduce/distance_params.h"

template <typename X, typename T = opmath_t<X>>
struct Manhattan {
  T p;
  T term(T difference) const { return abs(difference); }
  T merge(T a, T b) const { return a + b; }
  T finish(T total) const { return total; }
  T slope(T difference, T) const { return sign(difference); }
};

template <typename X, typename T = opmath_t<X>>
struct Hamming : Manhattan<X> {
  T term(T difference) const { return is_nan(difference) ? difference : T(difference != 0); }
  T slope(T, T) const { return 0; }
};

template <typename X, typename T = opmath_t<X>>
struct Euclidean : Manhattan<X> {
  T term(T difference) const { return difference * difference; }
  T finish(T total) const { return sqrt(total); }
  T slope(T difference, T distance) const { return difference / distance; }
};

template <typename X, typename T = opmath_t<X>>
struct Chebyshev : Manhattan<X> {
  T merge(T a, T b) const { return maximum(a, b); }
  T slope(T difference, T distance) const {
    return cast<T>(cast<X>(abs(difference))) == distance ? sign(difference) : T(0);
  }
};

template <typename X, typename T = opmath_t<X>>
struct Minkowski : Manhattan<X> {
  T term(T difference) const { return pow(abs(difference), this->p); }
  T finish(T total) const { return pow(total, 1 / this->p); }
  T slope(T difference, T distance) const { return copysign(pow(abs(difference) / distance, this->p - 1), difference); }
};

// Of the pair i < j among n rows.
template <typename Index>
Index condensed_offset(Index i, Index j, Index n) {
  return n * i - i * (i + 1) / 2 + (j - i - 1);
}

// A team for each pair of rows.
template <typename X, template <typename, typename> class Norm, typename Index>
kernel void distances(device const X* x, device const X* y, device X* out, constant DistanceParams<Index>& params,
                      uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const Norm<X, T> norm{real_value<T>(params.p)};
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const Division<Index> pair = divide_by<Index>(team.index, params.others);
  const Index row = pair.quotient;
  const Index other = divide_by<Index>(row, params.rows).quotient * params.others.divisor + pair.remainder;
  const bool wanted = team.index < params.teams && (!params.condensed || row < other);
  const Index columns = wanted ? Index(params.columns.divisor) : 0;

  T total = 0;
  for (Index k = team.member; k < columns; k += team.size) {
    total = norm.merge(total, norm.term(cast<T>(x[row * columns + k]) - cast<T>(y[other * columns + k])));
  }
  total = team_reduce(team, total, scratch, [&](T a, T b) { return norm.merge(a, b); });
  if (!wanted || team.member != 0) return;
  out[params.condensed ? condensed_offset<Index>(row, other, params.rows.divisor) : team.index] =
      cast<X>(norm.finish(total));
}

// A team for each element of `x`.
template <typename X, template <typename, typename> class Norm, typename Index>
kernel void distances_backward(device const X* grad_output, device const X* x, device const X* y,
                               device const X* distances, device X* grad_x, constant DistanceParams<Index>& params,
                               uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const Norm<X, T> norm{real_value<T>(params.p)};
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const bool wanted = team.index < params.teams;
  const Division<Index> element = divide_by<Index>(team.index, params.columns);
  const Index row = element.quotient;
  const Index others = wanted ? Index(params.others.divisor) : 0;
  const Index first_other = divide_by<Index>(row, params.rows).quotient * others;
  const T own = wanted ? cast<T>(x[team.index]) : T(0);

  T total = 0;
  for (Index j = team.member; j < others; j += team.size) {
    if (params.condensed && j == row) continue;
    const Index pair = params.condensed ? condensed_offset(min(row, j), max(row, j), others) : row * others + j;
    const T difference = own - cast<T>(y[(first_other + j) * params.columns.divisor + element.remainder]);
    const T distance = cast<T>(distances[pair]);
    total += cast<T>(grad_output[pair]) * (difference == 0 || distance == 0 ? T(0) : norm.slope(difference, distance));
  }
  total = team_sum(team, total, scratch);
  if (wanted && team.member == 0) grad_x[team.index] = cast<X>(total);
}
