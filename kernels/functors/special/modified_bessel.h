// Modified Bessel functions of the orders 0 and 1. `Scaled` removes their exponential growth or decay.
#pragma once

#include "kernels/functors/special/modified_bessel_coefficients.h"

template <int Order, typename T>
T bessel_i_near(T x) {
  const T z = x * x;
  return Order == 0 ? 1 + z * i0_polynomial(z) : x * (T(0.5f) + z * i1_polynomial(z));
}

template <int Order, bool Scaled>
struct BesselI {
  template <typename T>
  T operator()(T x) {
    const T a = abs(x);
    if (a <= kBesselIFarStart) return bessel_i_near<Order>(x) * (Scaled ? exp(-a) : T(1));
    const T t = kBesselIFarStart * rough_reciprocal(a) - T(0.5f);
    const T scaled = (Order == 0 ? i0_far_polynomial(t) : copysign(i1_far_polynomial(t), x)) * rsqrt(a);
    if (Scaled) return scaled;
    // In two halves, because exp overflows before the result does. As in PyTorch, infinity gives NaN.
    const T root = exp(a * T(0.5f));
    return root * scaled * root;
  }
};

template <int Order, bool Scaled>
struct BesselK {
  template <typename T>
  T operator()(T x) {
    if (x > 1) {
      const T r = rsqrt(x), t = r - T(0.5f);
      return (Order == 0 ? k0_far_polynomial(t) : k1_far_polynomial(t)) * r * (Scaled ? T(1) : exp(-x));
    }
    if (x == 0) return greatest<T>();
    const T logarithmic = log(x) * bessel_i_near<Order>(x);
    const T value = Order == 0 ? k0_polynomial(x * x) - logarithmic : 1 / x + (logarithmic + x * k1_polynomial(x * x));
    return Scaled ? value * exp(x) : value;
  }
};
