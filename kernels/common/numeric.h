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

// e^x for x <= 0. In float it is the hardware's exp2 of a small argument: within 4 ULP, at a third of exp's cost.
template <typename T>
T quick_exp(T x) {
  if constexpr (kSame<T, float>) {
    // The sum leaves the nearest power of two in its low bits, biased so that the least, 2^-150, is a normal exponent.
    constexpr float kShift = 0x1.8p23f + 151, kLog2E = 1.4426950408889634f;
    x = x < -104 ? -104 : x;
    const float shifted = x * kLog2E + kShift;
    const float power = shifted - kShift;
    const float rest = x - power * 0.693359375f;
    return fast::exp2((rest + power * 2.12194440e-4f) * kLog2E) * as_type<float>(as_type<uint>(shifted) << 23) *
           0x1p-24f;
  } else {
    return exp(x);
  }
}

// For activations, which `sigmoid` would make slower than memory in 16 bits. It is a few ULP less exact.
template <typename T>
T quick_sigmoid(T x) {
  if constexpr (kSame<T, float>) {
    const float small = quick_exp(-fabs(x));
    return fast::divide(x < 0 ? small : 1, 1 + small);
  } else {
    return sigmoid(x);
  }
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
