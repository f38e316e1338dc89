// The gamma function's logarithm and its derivatives, and Hurwitz's zeta function.
#pragma once

#include "kernels/functors/special/gamma_coefficients.h"

struct Lgamma {
  template <typename T>
  T operator()(T x) {
    const T a = abs(x);
    if (a < kAsymptoticStart) return near(x);
    const T logarithm = log(a), inverse = rough_reciprocal(a);
    const T remainder = T(0.41893853320467274L) + inverse * lgamma_far_polynomial(inverse * inverse);
    const T positive = (a - T(0.5f)) * (logarithm - 1) + remainder;
    if (!(x < 0)) return positive;
    return x == floor(x) ? greatest<T>() : log(kPi<T> / abs(a * sinpi(a))) - positive;
  }

  // Steps to 2 + r by gamma(x + 1) = x gamma(x). The zeros at 1 and 2 keep their relative accuracy.
  template <typename T>
  static T near(T x) {
    const T n = rint(x), r = x - n;
    const T end = max(n, T(2));
    T product = 1;
    for (T k = min(n, T(2)); k < end; ++k) product *= r + k;
    const T logarithm = log(abs(product));
    return r * lgamma_polynomial(r) + (n < 2 ? -logarithm : logarithm);
  }
};

struct Digamma {
  template <typename T>
  T operator()(T x) {
    const T result = abs(x) < kAsymptoticStart ? near(x) : far(x);
    return x < 0 && x == floor(x) ? quiet_nan<T>() : result;
  }

  // Steps into [1, 2) by digamma(x + 1) = digamma(x) + 1 / x.
  template <typename T>
  static T near(T x) {
    T sum = 0;
    for (; x < 1; ++x) sum -= rough_reciprocal(x);
    while (x >= 2) sum += rough_reciprocal(--x);
    return sum + minus_digamma_root(x) * digamma_polynomial(x - T(1.5f));
  }

  template <typename T>
  static T far(T x) {
    const T inverse = rough_reciprocal(x), z = inverse * inverse;
    const T series = log(abs(x)) - (inverse * T(0.5f) + z * digamma_far_polynomial(z));
    return x < 0 ? series - kPi<T> / tanpi(x) : series;
  }
};

// Of an order n of at least 1: (-1)^(n+1) n! zeta(n + 1, x), with Hurwitz's zeta function. n! comes as
// scale root^n, so that it can join each power, and neither overflows before the result does.
struct Polygamma {
  template <typename T>
  T operator()(T x, int n, T root, T scale) {
    const bool is_odd = (n & 1) != 0;
    const T above_pole = x - floor(x), below_pole = ceil(x) - x;
    T sum = scaled_zeta(x <= -1 ? above_pole : (x < 0 ? x + 2 : fabs(x)), n, root);
    if (x <= 0) {
      // The terms left of zero, mirrored. The two sides cancel first, which they do exactly midway between poles.
      const T sign = is_odd ? 1 : -1;
      if (x <= -1) {
        sum += sign * scaled_zeta(below_pole, n, root);
        sum -= sign * scaled_zeta(1 - x, n, root);
      } else if (x < 0 && (is_odd || above_pole != below_pole)) {
        const Terms<T, 2> nearest({above_pole, below_pole}, n, root);
        sum += nearest.powers[0] * nearest.inverses[0] + sign * nearest.powers[1] * nearest.inverses[1];
      }
      // Of infinities with both signs, the nearer pole's wins. As on CUDA, only trigamma(-inf) has no value.
      const bool has_value = n > 1 || !isinf(x);
      if (isnan(sum) && has_value) sum = !is_odd && below_pole < above_pole ? least<T>() : greatest<T>();
    }
    return sum * (is_odd ? scale : -scale);
  }

  // For each place, 1 / place and (root / place)^n, whose product is a term of the series.
  template <typename T, int Count>
  struct Terms {
    T inverses[Count], powers[Count];

    Terms(array<T, Count> places, int n, T root) {
      T bases[Count];
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        inverses[k] = rough_reciprocal(places[k]);
        powers[k] = bases[k] = root * inverses[k];
      }
      for (int bit = 30 - clz(n); bit >= 0; --bit) {
        const bool is_set = (n >> bit & 1) != 0;
#pragma unroll
        for (int k = 0; k < Count; ++k) powers[k] *= is_set ? powers[k] * bases[k] : powers[k];
      }
    }
  };

  // root^n zeta(n + 1, x) for x >= 0: some terms, and the Euler-Maclaurin formula for the rest. At any order, that
  // formula is off by about ((2 kTerms + 1) / (2 pi e kTerms))^(2 kTerms + 1) of the sum.
  template <typename T>
  static T scaled_zeta(T x, int n, T root) {
    constexpr int kTerms = kSame<T, float> ? 4 : 9;
    array<T, kTerms + 1> places;
#pragma unroll
    for (int k = 0; k <= kTerms; ++k) places[k] = x + k;
    const auto [inverses, powers] = Terms<T, kTerms + 1>(places, n, root);

    // The series diverges, with either sign, only where its share of the sum is nil.
    T sum = powers[kTerms] * abs(euler_maclaurin<kTerms>(inverses[kTerms], T(n)));
#pragma unroll
    for (int k = kTerms - 1; k >= 0; --k) sum += powers[k] * inverses[k];
    return sum;
  }

  // x^n zeta(n + 1, x) for a large x.
  template <int Count, typename T>
  static T euler_maclaurin(T inverse, T n) {
    // B(2j) / (2j)!, with the Bernoulli numbers from j = 1.
    constexpr T kCoefficients[] = {1.0L / 12,
                                   -1.0L / 720,
                                   1.0L / 30240,
                                   -1.0L / 1209600,
                                   1.0L / 47900160,
                                   -691.0L / 1307674368000,
                                   1.0L / 74724249600,
                                   -3617.0L / 10670622842880000,
                                   43867.0L / 5109094217170944000};
    const T z = inverse * inverse;
    T series = kCoefficients[Count - 1];
#pragma unroll
    for (int j = Count - 1; j > 0; --j) series = series * ((n + 2 * j) * (n + (2 * j + 1)) * z) + kCoefficients[j - 1];
    return rough_reciprocal(n) + (inverse * T(0.5f) + series * (n + 1) * z);
  }
};

// The sum of (q + k)^-s over k >= 0.
struct Zeta {
  template <typename T>
  T operator()(T s, T q) {
    if (s <= 1) return s == 1 ? greatest<T>() : quiet_nan<T>();
    if (q <= 0 && q == floor(q)) return greatest<T>();
    // PyTorch has no value for the limits that would be 0.
    if ((q < 0 && s != floor(s)) || isinf(q) || (isinf(s) && q > 1)) return quiet_nan<T>();

    // For a negative q: the terms right of zero, all those left of it, and less those that lie beyond q.
    const T right = q < 0 ? q - floor(q) : q, left = ceil(q) - q;
    const T sign = floor(s / 2) == s / 2 ? 1 : -1;
    const bool sides_cancel = q < 0 && sign < 0 && left == right;
    T sum = 0;
#pragma nounroll
    for (int part = sides_cancel ? 2 : 0; part < (q < 0 ? 3 : 1); ++part) {
      const T series = of_positive(s, part == 0 ? right : (part == 1 ? left : 1 - q));
      sum += part == 0 ? series : (part == 1 ? sign : -sign) * series;
    }
    // Of infinities with both signs, the nearer pole's wins.
    return q < 0 && isnan(sum) ? (left < right ? sign : T(1)) * greatest<T>() : sum;
  }

  template <typename T>
  static T of_positive(T s, T q) {
    constexpr int kTerms = kSame<T, float> ? 4 : 9;
    const T rest = abs(Polygamma::euler_maclaurin<kTerms>(1 / (q + kTerms), s - 1));
    T sum = 0;
#pragma nounroll
    for (int k = kTerms; k >= 0; --k) {
      const T power = pow(q + k, k == kTerms ? 1 - s : -s);
      sum += k == kTerms && power != 0 ? power * rest : power;
    }
    return sum;
  }
};
