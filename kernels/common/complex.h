// Complex arithmetic, for complex<float> and complex<double>. kernels/common/complex_math.h has the functions.
#pragma once

#include "kernels/common/types.h"

template <typename T>
complex<T> operator-(complex<T> a) {
  return {-a.re, -a.im};
}

template <typename T>
complex<T> operator+(complex<T> a, complex<T> b) {
  return {a.re + b.re, a.im + b.im};
}

template <typename T>
complex<T> operator-(complex<T> a, complex<T> b) {
  return {a.re - b.re, a.im - b.im};
}

template <typename T>
complex<T> operator*(complex<T> a, complex<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <typename T>
complex<T> operator*(complex<T> a, T b) {
  return {a.re * b, a.im * b};
}

template <typename T>
complex<T> operator*(T a, complex<T> b) {
  return b * a;
}

template <typename T>
complex<T> operator/(complex<T> a, T b) {
  return {a.re / b, a.im / b};
}

// Smith's method: dividing through by the larger part of b keeps |b|^2 from overflowing.
template <typename T>
complex<T> operator/(complex<T> a, complex<T> b) {
  if (b.re == 0 && b.im == 0) return a / T(0);
  if (fabs(b.re) >= fabs(b.im)) {
    const T ratio = b.im / b.re;
    return complex<T>{a.re + a.im * ratio, a.im - a.re * ratio} / (b.re + b.im * ratio);
  }
  const T ratio = b.re / b.im;
  return complex<T>{a.re * ratio + a.im, a.im * ratio - a.re} / (b.im + b.re * ratio);
}

template <typename T>
thread complex<T>& operator+=(thread complex<T>& a, complex<T> b) {
  return a = a + b;
}

template <typename T>
thread complex<T>& operator*=(thread complex<T>& a, complex<T> b) {
  return a = a * b;
}

template <typename T>
bool operator==(complex<T> a, complex<T> b) {
  return a.re == b.re && a.im == b.im;
}

template <typename T>
bool operator!=(complex<T> a, complex<T> b) {
  return !(a == b);
}

template <typename T>
complex<T> times_i(complex<T> z) {
  return {-z.im, z.re};
}

template <typename T>
complex<T> over_i(complex<T> z) {
  return {z.im, -z.re};
}

// These two take real values as well.
template <typename T>
T conj(T x) {
  if constexpr (kIsComplex<T>) x.im = -x.im;
  return x;
}

template <typename T>
real_t<T> magnitude(T x) {
  if constexpr (kIsComplex<T>) {
    return hypot(x.re, x.im);
  } else if constexpr (kIsFloat<T>) {
    return T(fabs(opmath_t<T>(x)));
  } else if constexpr (kIsBool<T> || kIsUnsigned<T>) {
    return x;
  } else {
    return x < 0 ? T(0 - bits_t<T>(x)) : x;
  }
}
