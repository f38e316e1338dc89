// How a variate x moves with a parameter at a fixed quantile: -(d CDF / d parameter) / density. The CDF is the density
// times a series or a continued fraction, so only that part and a digamma term remain.

#include "kernels/common/elementwise.h"
#include "kernels/functors/special/incomplete_gamma.h"

struct GammaGradient {
  template <typename T>
  T operator()(T a, T x) {
    if (x == 0) return 0;
    const Dual<T> shape(a, 1);
    if (a >= kLargeShape) {
      const T gap = log_gap((x - a) / a, x / a);
      if (gap <= T(0.5f)) {
        const T eta = copysign(sqrt(2 * gap), x - a);
        const Dual<T> sum = uniform_sum(shape, eta);
        return x / a * (1 + exp(stirling_error(a)) * (sum.slope - eta / 2 - sum.value * (gap + T(0.5f) / a)));
      }
    }
    const bool is_below = !(x > max(a, T(1)));
    const Dual<T> part = is_below ? lower_series(shape, x) : upper_fraction(shape, x);
    const T slope = part.value * (log(x) - Digamma()(is_below ? a + 1 : a)) + part.slope;
    return is_below ? -x / a * slope : x * slope;
  }
};

// For a Beta(a, total - a) variate and the parameter a, divided by 1 - x.
struct DirichletGradient {
  template <typename T>
  T operator()(T x, T a, T total) {
    const T b = total - a, y = 1 - x;
    if (x == 0 || b <= 0) return 0;
    const T deficit = a * y - b * x;  // total times the distance below the mean
    const bool is_below = x * (total + 2) < a + 1;
    const T pole = is_below ? a + 1 : a, excess = is_below ? -(deficit + 1) : -deficit;
    // log(x total / pole), which nearly vanishes where the variates of large parameters lie.
    const T logarithm = abs(excess) < pole / 2 ? log1p(excess / pole) : log(x) + log(total / pole);

    // Beyond this the leading term of the asymptotic series is as good.
    if (min(a, b) > (kSame<T, float> ? 0x1p20f : 0x1p32f)) return excess == 0 ? x / pole : x * logarithm / excess;

    const Dual<T> first(a, 1), second(b);
    const Dual<T> part = fraction(is_below ? first : second, is_below ? second : first, is_below ? x : y,
                                  is_below ? y : x, is_below ? Dual<T>(deficit, y) : Dual<T>(-deficit, -y));
    const T slope = part.value * (logarithm + digamma_less_log(total) - digamma_less_log(pole)) + part.slope;
    return is_below ? -x / a * slope : x / b * slope;
  }

  template <typename T>
  static T digamma_less_log(T x) {
    if (x < kAsymptoticStart) return Digamma::near(max(x, T(0))) - log(x);
    const T inverse = rough_reciprocal(x), z = inverse * inverse;
    return -(inverse * T(0.5f) + z * digamma_far_polynomial(z));
  }

  // I(x; p, q) = fraction x^p y^q / (p B(p, q)), for x < (p + 1) / (p + q + 2). This is the even part of the usual
  // continued fraction (DiDonato and Morris, 1992), where `deficit` takes the place of all that would cancel.
  template <typename T, typename V>
  static V fraction(V p, V q, T x, T y, V deficit) {
    // At the mean, m levels leave an error near exp(-4/3 sqrt(m^3 / smaller)).
    constexpr T kMinLevels = kSame<T, float> ? 24 : 100, kGrowth = kSame<T, float> ? 6 : 10;
    const T smaller = min(p.value, q.value);
    T m = ceil(kMinLevels + (smaller > 1 ? kGrowth * exp(log(smaller) / 3) : T(0)));
    V tail = T(0);
#pragma nounroll
    for (; m > 0; --m) {
      const V inverse = V(T(1)) / (p + (2 * m - 1));
      const V shared = (q + -m) * inverse * (m * x);
      const V denominator = shared + m + (p + m) / (p + (2 * m + 1)) * (deficit + (1 + m * (1 + y)));
      // The first level is divided by p.
      const V numerator = (m == 1 ? inverse : (p + (m - 1)) * inverse) * shared * ((p + q + (m - 1)) * x);
      tail = numerator / (denominator + tail);
    }
    return V(T(1)) / ((deficit + T(1)) / (p + T(1)) + tail);
  }
};
