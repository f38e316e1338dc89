// The accumulators of variances and 2-norms, for reductions, normalization layers and torch.compile's kernels.
//
// Each holds its numbers as multiples of `unit`, a power of two near the largest element so far. That changes no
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
  const Real share = a.count == 0 ? Real(1) : fast_divide(b.count, count);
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

// These two add values.v[0] to values.v[N - 1], and rescale once for all of them.
template <int N, typename Real, typename Values>
SumOfSquares<Real> add_elements(SumOfSquares<Real> total, Values values) {
  using T = select_t<kIsComplex<decltype(widen(values.v[0]))>, complex<Real>, Real>;
  total = rescaled(total, fmax(total.unit, unit_for_all<T, N>(values)));
#pragma unroll
  for (int k = 0; k < N; ++k) {
    const T scaled = cast<T>(values.v[k]) * inverse_unit(total.unit);
    total.squares += inner_product(scaled, scaled);
  }
  return total;
}

template <int N, typename T, typename Real, typename Values>
Moments<T, Real> add_elements(Moments<T, Real> total, Values values) {
  total = rescaled(total, fmax(total.unit, unit_for_all<T, N>(values)));
#pragma unroll
  for (int k = 0; k < N; ++k) {
    // Adding -0.0, unlike 0.0, compiles to nothing.
    total = welford_merge(total, {cast<T>(values.v[k]) * inverse_unit(total.unit), Real(-0.0f), 1, total.unit});
  }
  return total;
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
