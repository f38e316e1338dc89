// The elementary functions of complex<float> and complex<double>, on their principal branches.
#pragma once

#include "kernels/common/complex.h"

// `factor * x` where a zero x wins over an infinite factor, as on the axes of exp, sinh and cosh.
template <typename T>
T scale_part(T factor, T x) {
  return x == 0 ? x : factor * x;
}

template <typename T>
complex<T> exp(complex<T> z) {
  const T scale = exp(z.re);
  return {scale * cos(z.im), scale_part(scale, sin(z.im))};
}

template <typename T>
complex<T> exp2(complex<T> z) {
  return exp(z * T(0.6931471805599453L));
}

template <typename T>
complex<T> expm1(complex<T> z) {
  const T s = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * s * s, scale_part(exp(z.re), sin(z.im))};
}

template <typename T>
complex<T> log(complex<T> z) {
  return {log(magnitude(z)), atan2(z.im, z.re)};
}

template <typename T>
complex<T> log2(complex<T> z) {
  return log(z) * T(1.4426950408889634L);
}

template <typename T>
complex<T> log10(complex<T> z) {
  return log(z) * T(0.4342944819032518L);
}

template <typename T>
complex<T> log1p(complex<T> z) {
  if (magnitude(z) > T(0.5)) return log(complex<T>{1 + z.re, z.im});
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

template <typename T>
complex<T> sqrt(complex<T> z) {
  if (isinf(z.im)) return {greatest<T>(), z.im};
  if (z.re == 0 && z.im == 0) return {T(0), z.im};
  const T larger = sqrt(fabs(z.re) / 2 + magnitude(z) / 2);
  const T smaller = fabs(z.im) / (2 * larger);
  return z.re >= 0 ? complex<T>{larger, copysign(smaller, z.im)} : complex<T>{smaller, copysign(larger, z.im)};
}

template <typename T>
complex<T> rsqrt(complex<T> z) {
  return cast<complex<T>>(1) / sqrt(z);
}

template <typename T>
complex<T> pow(complex<T> base, complex<T> exponent) {
  if (!cast<bool>(exponent)) return cast<complex<T>>(1);
  if (!cast<bool>(base) && exponent.re > 0) return {};
  return exp(exponent * log(base));
}

template <typename T>
complex<T> sinh(complex<T> z) {
  return {sinh(z.re) * cos(z.im), scale_part(cosh(z.re), sin(z.im))};
}

template <typename T>
complex<T> cosh(complex<T> z) {
  return {cosh(z.re) * cos(z.im), scale_part(sinh(z.re), sin(z.im))};
}

// Kahan's form, which stays accurate beside the poles.
template <typename T>
complex<T> tanh(complex<T> z) {
  if (fabs(z.re) > 20) return {copysign(T(1), z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * fabs(z.re))};
  const T t = tan(z.im);
  const T s = sinh(z.re);
  const T secant_squared = 1 + t * t;
  return complex<T>{secant_squared * s * sqrt(1 + s * s), t} / (1 + secant_squared * s * s);
}

template <typename T>
complex<T> sin(complex<T> z) {
  return over_i(sinh(times_i(z)));
}

template <typename T>
complex<T> cos(complex<T> z) {
  return cosh(times_i(z));
}

template <typename T>
complex<T> tan(complex<T> z) {
  return over_i(tanh(times_i(z)));
}

// The inverses are built on products of square roots (Kahan, "Branch cuts for complex elementary functions"), so the
// sign of a zero part picks the side of a cut.
template <typename T>
complex<T> asin(complex<T> z) {
  const complex<T> a = sqrt(complex<T>{1 - z.re, -z.im});
  const complex<T> b = sqrt(complex<T>{1 + z.re, z.im});
  return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

template <typename T>
complex<T> acos(complex<T> z) {
  const complex<T> a = sqrt(complex<T>{1 - z.re, -z.im});
  const complex<T> b = sqrt(complex<T>{1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

template <typename T>
complex<T> asinh(complex<T> z) {
  return over_i(asin(times_i(z)));
}

template <typename T>
complex<T> acosh(complex<T> z) {
  const complex<T> angle = acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

template <typename T>
complex<T> atanh(complex<T> z) {
  const T x = fabs(z.re);
  const T re = log1p(4 * x / ((1 - x) * (1 - x) + z.im * z.im)) / 4;
  return {copysign(re, z.re), atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
}

template <typename T>
complex<T> atan(complex<T> z) {
  return over_i(atanh(times_i(z)));
}
