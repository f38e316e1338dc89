// The accumulators of variances and 2-norms, for reductions, normalization layers and torch.compile's kernels.
//
// Each holds its numbers as multiples of `unit`, a power of two that follows the largest element. That changes no
// rounding, and no square overflows or underflows. All zeros is the accumulator of no elements.
#pragma once

#include "kernels/common/shared.h"

#ifdef __METAL_VERSION__
#include "kernels/common/scaling.h"
#endif

namespace ingot {

template <typename T, typename Real = T>
struct Moments {
  T mean;
  Real squares;  // the sum of squared distances from the mean
  Real count;
  Real unit;
};

#ifdef __METAL_VERSION__

template <typename Real>
struct SumOfSquares {
  Real squares;
  Real unit;
};

// The real part of a * conj(b).
template <typename T>
real_t<T> inner_product(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return a.re * b.re + a.im * b.im;
  } else {
    return a * b;
  }
}

template <typename Real>
SumOfSquares<Real> rescaled(SumOfSquares<Real> a, Real larger_unit) {
  const Real ratio = a.unit * inverse_unit(larger_unit);
  return {a.squares * ratio * ratio, larger_unit};
}

template <typename T, typename Real>
Moments<T, Real> rescaled(Moments<T, Real> a, Real larger_unit) {
  const Real ratio = a.unit * inverse_unit(larger_unit);
  return {a.mean * ratio, a.squares * ratio * ratio, a.count, larger_unit};
}

// Welford's update in Chan's parallel form, which does not cancel when the mean dwarfs the spread. The units are equal.
template <typename T, typename Real>
Moments<T, Real> welford_merge(Moments<T, Real> a, Moments<T, Real> b) {
  const Real count = a.count + b.count;
  // The clamp makes the approximate quotient exactly 1 where `a` is empty, without a branch.
  const Real share = fmin(fmax(fast_divide(b.count, count), a.count == 0 ? Real(1) : Real(0)), Real(1));
  const T delta = b.mean - a.mean;
  return {a.mean + delta * share, a.squares + b.squares + inner_product(delta * (a.count * share), delta), count,
          a.unit};
}

template <typename Real>
SumOfSquares<Real> operator+(SumOfSquares<Real> a, SumOfSquares<Real> b) {
  const Real unit = fmax(a.unit, b.unit);
  return {rescaled(a, unit).squares + rescaled(b, unit).squares, unit};
}

template <typename T, typename Real>
Moments<T, Real> operator+(Moments<T, Real> a, Moments<T, Real> b) {
  const Real unit = fmax(a.unit, b.unit);
  return welford_merge(rescaled(a, unit), rescaled(b, unit));
}

// Of the distances of values.v[0] to values.v[N - 1] from `center`, in units.
template <typename T>
struct ShiftedSums {
  T sum;
  real_t<T> squares;

  // Whether the unit will do. Below this, not even 2^64 such sums overflow.
  bool fits() const { return squares < power_of_two<real_t<T>>(40); }
};

template <int N, typename T, typename Values>
ShiftedSums<T> shifted_sums(Values values, T center, real_t<T> unit) {
  ShiftedSums<T> sums{};
#pragma unroll
  for (int k = 0; k < N; ++k) {
    const T distance = cast<T>(values.v[k]) * inverse_unit(unit) - center;
    sums.sum += distance;
    if constexpr (kIsComplex<T>) {
      sums.squares += inner_product(distance, distance);
    } else {
      sums.squares += distance * distance;  // as one expression, it becomes a fused multiply-add
    }
  }
  return sums;
}

// These two add values.v[0] to values.v[N - 1]. Several are first tried in the present unit, which seldom has to grow.
// One is added without a branch, which in a generated kernel would keep the next element's load waiting.
template <int N, typename Real, typename Values>
SumOfSquares<Real> add_elements(SumOfSquares<Real> total, Values values) {
  using T = select_t<kIsComplex<decltype(widen(values.v[0]))>, complex<Real>, Real>;
  ShiftedSums<T> sums = shifted_sums<N>(values, T{}, total.unit);
  if (N == 1 || !sums.fits() || total.unit == 0) {
    total = rescaled(total, fmax(total.unit, unit_for_all<T, N>(values)));
    sums = shifted_sums<N>(values, T{}, total.unit);
  }
  return {total.squares + sums.squares, total.unit};
}

template <int N, typename T, typename Real, typename Values>
Moments<T, Real> add_elements(Moments<T, Real> total, Values values) {
  ShiftedSums<T> sums = shifted_sums<N>(values, total.mean, total.unit);
  if (N == 1 || !sums.fits() || total.count == 0) {
    total = rescaled(total, fmax(total.unit, unit_for_all<T, N>(values)));
    const T first = cast<T>(values.v[0]) * inverse_unit(total.unit);
    if constexpr (N == 1) return welford_merge(total, {first, 0, 1, total.unit});
    if (total.count == 0) total.mean = first;
    sums = shifted_sums<N>(values, total.mean, total.unit);
  }
  // Both sides of the merge are measured from the present mean.
  const T shift = sums.sum * (Real(1) / N);
  Moments<T, Real> merged =
      welford_merge<T, Real>({T{}, total.squares, total.count, total.unit},
                             {shift, sums.squares - inner_product(sums.sum, shift), N, total.unit});
  merged.mean += total.mean;
  return merged;
}

template <typename T, typename Real>
T mean_of(Moments<T, Real> moments) {
  return moments.mean * moments.unit;
}

// In units. Only an element that is not finite can make the sum infinite, and then the variance is undefined.
template <typename T, typename Real>
Real scaled_variance(Moments<T, Real> moments, Real divisor) {
  return moments.count > 0 && moments.squares < greatest<Real>() ? moments.squares / divisor : quiet_nan<Real>();
}

template <typename T, typename Real>
Real variance_of(Moments<T, Real> moments, Real divisor) {
  return scaled_variance(moments, divisor) * moments.unit * moments.unit;
}

template <typename T, typename Real>
Real deviation_of(Moments<T, Real> moments, Real divisor) {
  return sqrt(scaled_variance(moments, divisor)) * moments.unit;
}

// The inverse of mean_of and deviation_of, with `count` as the divisor.
template <typename Real>
Moments<Real> moments_from(Real mean, Real deviation, Real count) {
  const Real unit = unit_for(fmax(fabs(mean), deviation));
  const Real scaled = deviation * inverse_unit(unit);
  return {mean * inverse_unit(unit), scaled * scaled * count, count, unit};
}

// 1 / sqrt(mean_square * unit^2 + eps), even where that sum is out of range.
template <typename Real>
Real inverse_deviation(Real mean_square, Real unit, Real eps) {
  const Real sum = mean_square * unit * unit + eps;
  const Real inverse = inverse_unit(unit);
  const bool is_normal = sum >= unit_for(Real(0)) && sum < greatest<Real>();
  return is_normal ? rsqrt(sum) : rsqrt(mean_square + eps * inverse * inverse) * inverse;
}

#endif

}  // namespace ingot
