// Bessel functions of the orders 0 and 1.
#pragma once

#include "kernels/functors/special/bessel_coefficients.h"

template <int Order, typename T>
T bessel_j_near(T x) {
  const T z = x * x, t = z - kBesselFarStart * kBesselFarStart / 2;
  return Order == 0 ? 1 + z * j0_polynomial(t) : x * (T(0.5f) + z * j1_polynomial(t));
}

// J + i Y, for a large x. The phase is turned after the sine and cosine, so x is never rounded.
template <int Order, typename T>
complex<T> hankel(T x) {
  const T inverse = 1 / x, t = kBesselFarStart * kBesselFarStart / 2 * inverse * inverse - T(0.25f);
  T cosine;
  const T sine = sincos(x, cosine);
  const T sum = sine + cosine, difference = sine - cosine;
  const complex<T> wave = Order == 0 ? complex<T>{sum, difference} : complex<T>{difference, -sum};
  const T p = Order == 0 ? hankel0_p_polynomial(t) : hankel1_p_polynomial(t);
  const T q = Order == 0 ? hankel0_q_polynomial(t) : hankel1_q_polynomial(t);
  return complex<T>{p, q * inverse} * wave * rsqrt(x);
}

template <int Order>
struct BesselJ {
  template <typename T>
  T operator()(T x) {
    if (abs(x) <= kBesselFarStart) return bessel_j_near<Order>(x);
    const T value = hankel<Order>(abs(x)).re;
    return Order == 1 && x < 0 ? -value : value;
  }
};

template <int Order>
struct BesselY {
  template <typename T>
  T operator()(T x) {
    if (x > kBesselFarStart) return hankel<Order>(x).im;
    if (x == 0) return least<T>();
    const T t = x * x - kBesselFarStart * kBesselFarStart / 2, factor = 2 / kPi<T>;
    const T logarithmic = factor * log(x) * bessel_j_near<Order>(x);
    return Order == 0 ? logarithmic + y0_polynomial(t) : logarithmic + x * y1_polynomial(t) - factor / x;
  }
};

UNARY(SphericalBesselJ0, isinf(x) ? T(0) : (abs(x) < T(0x1p-30f) ? T(1) : sin(x) / x));
