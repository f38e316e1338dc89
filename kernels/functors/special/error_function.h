// The relatives of erf and of the normal distribution's CDF.
#pragma once

#include "kernels/functors/special/error_function_coefficients.h"

// erfinv(x) / x is smooth in w, and an absolute error in w shrinks fourfold on its way to the result.
struct Erfinv {
  template <typename T>
  T operator()(T x) {
    const T a = abs(x);
    const T w = -rough_log((1 - a) * (1 + a));
    if (a < kErfinvTailStart) return x * erfinv_polynomial(w - T(2.5f));
    if (a < 1) return x * erfinv_tail_polynomial(sqrt(w) - 4);
    return a == 1 ? x * greatest<T>() : quiet_nan<T>();
  }
};

struct Ndtri {
  template <typename T>
  T operator()(T p) {
    const T x = 2 * p - 1, w = -log(4 * p * (1 - p));
    const T factor = T(1.4142135623730951L) * x;
    if (abs(x) < kErfinvTailStart) return factor * erfinv_polynomial(w - T(2.5f));
    if (w < kNdtriFarStart) return factor * erfinv_tail_polynomial(sqrt(w) - 4);
    return copysign(isinf(w) ? w : sqrt(w) * ndtri_far_polynomial(log(w) - T(4.5f)), x);
  }
};

struct Erfcx {
  template <typename T>
  T operator()(T x) {
    const T mirrored = of_positive(abs(x));
    return x < 0 ? 2 * wide_exp(exact_product(x, x)) - mirrored : mirrored;
  }

  template <typename T>
  static T of_positive(T x) {
    return erfcx_polynomial(isinf(x) ? T(1) : (x - 4) / (x + 4)) / (x + T(0.5f));
  }
};

// The smaller tail is `factor` exp(-x^2 / 2).
struct LogNdtr {
  template <typename T>
  T operator()(T x) {
    const T factor = Erfcx::of_positive(abs(x) * T(0.7071067811865476L)) * T(0.5f);
    const wide<T> exponent = exact_product(x * T(-0.5f), x);
    return x < 0 ? log(factor) + exponent.head : log1p(-factor * wide_exp(exponent));
  }
};

UNARY(Entr, x < 0 ? least<T>() : (x == 0 ? T(0) : -x * log(x)));
