// What the special functions share. Each is written once, for float and double.
#pragma once

#include "kernels/functors/functor.h"

using metal::__math::exact_product;
using metal::__math::horner;
using metal::__math::wide;

template <typename T>
constexpr T kPi = 3.141592653589793L;

// In float these two are the hardware's: Vulkan keeps a quotient within 2.5 ULP, and a logarithm within 3 ULP or 2^-21.
template <typename T>
T rough_reciprocal(T x) {
  if constexpr (kSame<T, float>) return fast::divide(1.0f, x);
  return 1 / x;
}

template <typename T>
T rough_log(T x) {
  if constexpr (kSame<T, float>) return fast::log(x);
  return log(x);
}

// e^(head + tail), for an exponent so large that its rounding would show in the result.
template <typename T>
T wide_exp(wide<T> x) {
  return metal::__math::exp(x);
}
