// p-norms of the differences between rows. A metric has the reducer of its norm, and `slope`, the norm's derivative by
// one difference that is not 0.
#include "kernels/common/team.h"
#include "kernels/reduce/distance_params.h"
#include "kernels/reduce/norms.h"

template <typename X, typename T = opmath_t<X>>
struct Manhattan : Norm1<T, X> {
  T slope(T difference, T) const { return sign(difference); }
};

template <typename X, typename T = opmath_t<X>>
struct Hamming : Sum<T, X> {
  T lift(T difference, long) const { return is_nan(difference) ? difference : T(difference != 0); }
  T slope(T, T) const { return 0; }
};

template <typename X, typename T = opmath_t<X>>
struct Euclidean : Norm2<T, X> {
  T slope(T difference, T distance) const { return difference / distance; }
};

template <typename X, typename T = opmath_t<X>>
struct Chebyshev : NormMax<T, X> {
  T slope(T difference, T distance) const {
    return cast<T>(cast<X>(abs(difference))) == distance ? sign(difference) : T(0);
  }
};

template <typename Norm, typename T = typename Norm::Input>
struct Minkowski : Norm {
  T slope(T difference, T distance) const {
    return copysign(pow(abs(difference) / distance, this->argument - 1), difference);
  }
};

template <typename X, typename T = opmath_t<X>>
using MinkowskiSmallP = Minkowski<NormSmallP<T, X>>;
template <typename X, typename T = opmath_t<X>>
using MinkowskiLargeP = Minkowski<NormLargeP<T, X>>;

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
  threadgroup TeamScratch<typename Norm<X, T>::Accumulator> scratch;
  const auto norm = make_reducer<Norm<X, T>>(params.p);
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const Division<Index> pair = divide_by<Index>(team.index, params.others);
  const Index row = pair.quotient;
  const Index other = divide_by<Index>(row, params.rows).quotient * params.others.divisor + pair.remainder;
  const bool wanted = team.index < params.teams && (!params.condensed || row < other);
  const Index columns = wanted ? Index(params.columns.divisor) : 0;

  auto total = norm.identity();
  read_batches<4>(
      Index(team.member), columns, Index(team.size),
      [&](Index k) { return widen(x[row * columns + k]) - widen(y[other * columns + k]); },
      [&](auto differences, Index) { total = fold<decltype(differences)::kCount>(norm, total, differences); });
  total = team_reduce(team, total, scratch, Combiner<Norm<X, T>>{norm});
  if (!wanted || team.member != 0) return;
  out[params.condensed ? condensed_offset<Index>(row, other, params.rows.divisor) : team.index] = norm.result(total);
}

// A team for each element of `x`.
template <typename X, template <typename, typename> class Norm, typename Index>
kernel void distances_backward(device const X* grad_output, device const X* x, device const X* y,
                               device const X* distances, device X* grad_x, constant DistanceParams<Index>& params,
                               uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const auto norm = make_reducer<Norm<X, T>>(params.p);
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
