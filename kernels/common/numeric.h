// Arithmetic with PyTorch's rules for NaN, for any dtype that has the operation.
#pragma once

#include "kernels/common/complex.h"
#include "kernels/common/types.h"

template <typename T>
bool is_nan(T x) {
  if constexpr (kIsComplex<T>) {
    return is_nan(x.re) || is_nan(x.im);
  } else if constexpr (kIsFloat<T>) {
    return isnan(opmath_t<T>(x));
  } else {
    return false;
  }
}

// NaN if either is, unlike Metal's max and min.
template <typename T>
T maximum(T a, T b) {
  return a > b || is_nan(a) ? a : b;
}

template <typename T>
T minimum(T a, T b) {
  return a < b || is_nan(a) ? a : b;
}

// Integers wrap, so they are computed unsigned, where overflow is defined.
template <typename T>
auto wrapping(T x) {
  if constexpr (kIsInteger<T> || kIsBool<T>) {
    return select_t<sizeof(T) == 8, ulong, uint>(x);
  } else {
    return x;
  }
}

// Whether a truncated quotient is one above the floored one.
template <typename T>
bool needs_floor_step(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

// The order of sort, in which NaN is the greatest value.
template <typename T>
bool sorts_before(T a, T b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

template <typename T>
T sigmoid(T x) {
  return cast<T>(1) / (cast<T>(1) + exp(-x));
}

// In float it is the hardware's approximate division, for where the last bits do not matter.
template <typename T>
T fast_divide(T a, T b) {
  if constexpr (kSame<T, float>) {
    return fast::divide(a, b);
  } else {
    return a / b;
  }
}

template <typename T>
T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}
