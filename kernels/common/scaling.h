// Exact scaling of floats and doubles by powers of two, which keeps sums of squares and long products within range.
#pragma once

#include "kernels/common/numeric.h"

template <typename T>
constexpr int kFractionBits = sizeof(T) == 8 ? 52 : 23;
template <typename T>
constexpr int kMaxExponent = sizeof(T) == 8 ? 1023 : 127;

// For the exponents of normal numbers.
template <typename T>
T power_of_two(int exponent) {
  return as_type<T>(bits_t<T>(exponent + kMaxExponent<T>) << kFractionBits<T>);
}

template <typename T>
int exponent_of(T power) {
  return int(as_type<bits_t<T>>(power) >> kFractionBits<T>) - kMaxExponent<T>;
}

// The largest power of two that is at most |x|, clamped so that it and its reciprocal are normal numbers.
template <typename T>
T unit_for(T x) {
  using Bits = bits_t<T>;
  constexpr Bits kOne = Bits(1) << kFractionBits<T>;
  const Bits exponent = as_type<Bits>(x) & ((2 * kMaxExponent<T> + 1) * kOne);
  return as_type<T>(min(max(exponent, kOne), (2 * kMaxExponent<T> - 1) * kOne));
}

// 1 / unit, without a division. It is finite for a unit of 0 too.
template <typename T>
T inverse_unit(T unit) {
  return as_type<T>((bits_t<T>(2 * kMaxExponent<T>) << kFractionBits<T>)-as_type<bits_t<T>>(unit));
}

template <typename T>
real_t<T> largest_part(T x) {
  if constexpr (kIsComplex<T>) {
    return fmax(fabs(x.re), fabs(x.im));
  } else {
    return fabs(x);
  }
}

// The unit for the largest of values.v[0] to values.v[N - 1], as T.
template <typename T, int N, typename Values>
real_t<T> unit_for_all(Values values) {
  real_t<T> unit = unit_for(largest_part(cast<T>(values.v[0])));
#pragma unroll
  for (int k = 1; k < N; ++k) unit = fmax(unit, unit_for(largest_part(cast<T>(values.v[k]))));
  return unit;
}

// Whether x is finite, and far enough above the denormals that none which were flushed on the way to it mattered.
template <typename T>
bool is_well_scaled(T x) {
  return x >= power_of_two<T>(kFractionBits<T> + 4 - kMaxExponent<T>) && x < greatest<T>();
}

// A number with an exponent of its own: significand * 2^exponent.
template <typename T>
struct ExtendedFloat {
  using Real = real_t<T>;
  T significand;
  int exponent;

  // With the significand near 1, unless it is 0 or not finite.
  ExtendedFloat normalized() const {
    const Real unit = unit_for(largest_part(significand));
    return {significand * inverse_unit(unit), exponent + exponent_of(unit)};
  }

  // Two steps reach past both ends of the range of Real.
  T value() const {
    const int bounded = clamp(exponent, 2 - 2 * kMaxExponent<Real>, 2 * kMaxExponent<Real>);
    return significand * power_of_two<Real>(bounded >> 1) * power_of_two<Real>(bounded - (bounded >> 1));
  }

  friend ExtendedFloat operator*(ExtendedFloat a, ExtendedFloat b) {
    return {a.significand * b.significand, a.exponent + b.exponent};
  }
};
