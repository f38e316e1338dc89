// The regularized incomplete gamma functions, P(a, x) and Q(a, x) = 1 - P(a, x). The methods take `a` as a number or
// as a Dual. Each has a region in which it needs a bounded number of terms.
#pragma once

#include "kernels/functors/special/dual.h"
#include "kernels/functors/special/gamma.h"
#include "kernels/functors/special/incomplete_gamma_coefficients.h"

constant constexpr float kLargeShape = 12;

// m - log(1 + m), without cancellation. `ratio` is 1 + m, which the caller knows better when it is small.
template <typename T>
T log_gap(T m, T ratio) {
  if (m < T(-0.5f) || m > 1) return m - log(ratio);
  const T s = m / (2 + m), z = s * s;
  return s * (m - z * atanh_rest_polynomial(z));
}

// What Stirling's formula lacks of lgamma(x), for a large x.
template <typename T>
T stirling_error(T x) {
  const T inverse = rough_reciprocal(x);
  return inverse * lgamma_far_polynomial(inverse * inverse);
}

// P = sum x^a e^-x / gamma(a + 1), for x up to max(a, 1), or well below a large a.
template <typename V, typename T>
V lower_series(V a, T x) {
  V term = T(1), sum = T(1);
#pragma nounroll
  for (T n = 1; n < 64 && value_of(term) > numeric_limits<T>::epsilon() / 16; ++n) {
    term = term * x / (a + n);
    sum = sum + term;
  }
  return sum;
}

// Q = fraction x^a e^-x / gamma(a), by Legendre's continued fraction, for x beyond max(a, 1), or well beyond a large a.
template <typename V, typename T>
V upper_fraction(V a, T x) {
  const V excess = V(x) - a;
  T n = ceil(kSame<T, float> ? 10 + 20 / x : 24 + 90 / x);
  V rest = excess + (2 * n + 1);
#pragma nounroll
  for (; n > 0; --n) rest = excess + (2 * n - 1) + (a + -n) / rest * n;
  return V(T(1)) / rest;
}

// Temme's expansion, for a large a and |eta| <= 1, where eta^2 / 2 is the log_gap of x / a:
//
//   Q = erfc(eta sqrt(a / 2)) / 2 + sum exp(-a eta^2 / 2) / sqrt(2 pi a)
//
// Differentiating that in eta gives a recurrence for the coefficients of `sum`, which is stable backwards.
template <typename V, typename T>
V uniform_sum(V a, T eta) {
  constexpr int kTerms = kSame<T, float> ? 14 : 30;
  const V inverse = V(T(1)) / a;
  V sum = T(0), next = T(0), after = T(0);
#pragma unroll
  for (int n = kTerms - 1; n >= 0; --n) {
    const V coefficient = after * inverse * T(n + 2) + kUniformExpansion<T>[n];
    sum = sum * eta + coefficient;
    after = next;
    next = coefficient;
  }
  return sum / (after * inverse + T(1));
}

template <bool Upper>
struct Igamma {
  template <typename T>
  T operator()(T a, T x) {
    if (x < 0 || a < 0 || (a == 0 && !(x > 0)) || (isinf(a) && isinf(x))) return quiet_nan<T>();
    if (a == 0 || isinf(x)) return Upper ? 0 : 1;
    if (x == 0 || isinf(a)) return Upper ? 1 : 0;
    if (isnan(a) || isnan(x)) return quiet_nan<T>();

    T density;  // x^a e^-x / gamma(a + 1)
    if (a >= kLargeShape) {
      const T gap = log_gap((x - a) / a, x / a);
      const T gaussian = exp(-a * gap) * rsqrt(a) * T(0.3989422804014327L);
      if (gap <= T(0.5f)) {
        const T sign = Upper ? 1 : -1, sum = uniform_sum(a, copysign(sqrt(2 * gap), x - a));
        return erfc(sign * copysign(sqrt(a * gap), x - a)) / 2 + sign * gaussian * sum;
      }
      density = gaussian * exp(-stirling_error(a));
    } else if (Upper && a < 1 && x <= 1) {
      return upper_near_origin(a, x);
    } else {
      density = small_shape_density(a, min(x, T(1000)));
    }
    const bool is_below = x <= max(a, T(1));
    const T part = density * (is_below ? lower_series(a, x) : a * upper_fraction(a, x));
    return is_below == Upper ? 1 - part : min(part, T(1));
  }

  template <typename T>
  static T small_shape_density(T a, T x) {
    const T n = rint(a), r = a - n;
    T gamma = exp(r * lgamma_polynomial(r));  // of 2 + r
    if (n == 0) gamma /= 1 + r;
    for (T k = 2; k <= n; ++k) gamma *= r + k;
    const T root = exp(x * T(-0.5f));  // exp(-x) vanishes before the result does
    return pow(x, a) * root / gamma * root;
  }

  // Here P may round to 1. Its alternating series has a first term that expm1 can take from 1.
  template <typename T>
  static T upper_near_origin(T a, T x) {
    const T r = a - rint(a), log_gamma = r * lgamma_polynomial(r) - (r == a ? log1p(a) : T(0));
    const T first = expm1(a * log(x) - log_gamma);
    T sum = 0;
#pragma nounroll
    for (T n = kSame<T, float> ? 11 : 19; n > 0; --n) sum = (1 / (a + n) - sum) * x / n;
    return (first + 1) * a * sum - first;
  }
};
