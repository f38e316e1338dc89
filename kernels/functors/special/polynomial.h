// Orthogonal polynomials. The degree comes as a float and is truncated; a negative one gives 0.
#pragma once

#include "kernels/device_error.h"
#include "kernels/functors/functor.h"

// As on the CPU, NaN and what int64 cannot hold count as negative.
template <typename T>
bool is_degree(T n) {
  return n > -1 && n < T(0x1p63f);
}

template <typename T>
bool is_odd(T n) {
  return floor(n / 2) != n / 2;
}

// Term n of a sequence that starts with 1 and `first`, where next(k, term k, term k - 1) is term k + 1.
template <int Unroll = 1, typename T, typename Next>
T recur(int n, T first, Next next) {
  T previous = 1, current = first;
#pragma nounroll
  for (int start = 1; start < n; start += Unroll) {
#pragma unroll
    for (int i = 0; i < Unroll; ++i) {
      if (start + i >= n) continue;
      const T following = next(T(start + i), current, previous);
      previous = current;
      current = following;
    }
  }
  return n == 0 ? T(1) : current;
}

// `Kind` is 'T', 'U', 'V' or 'W'. A shifted polynomial's interval is [0, 1].
template <char Kind, bool Shifted>
struct Chebyshev {
  template <typename T>
  T operator()(T x, T degree) {
    if (!is_degree(degree)) return 0;
    if (Shifted) x = x + x - 1;
    const T n = trunc(degree);
    if (n > (abs(x) > 1 ? 128 : 8)) return closed_form(x, n);
    const T first = Kind == 'T' ? x : x + x + (Kind == 'U' ? 0 : (Kind == 'V' ? -1 : 1));
    return recur(int(n), first, [&](T, T current, T previous) { return (x + x) * current - previous; });
  }

  // f((n + s) angle) / f(s angle), where |x| = cos(angle) and f is sin or cos, or the same with sinh and cosh.
  // Mirroring x exchanges V and W.
  template <typename T>
  static T closed_form(T x, T n) {
    constexpr T s = Kind == 'T' ? 0.0f : (Kind == 'U' ? 1.0f : 0.5f);
    const bool uses_sine = Kind == 'U' || (Kind != 'T' && (Kind == 'W') == (x >= 0));
    const T a = abs(x), sign = x < 0 && is_odd(n) ? -1 : 1;
    if (a == 1) return uses_sine ? sign * (n + s) / s : sign;

    const T divisor = Kind == 'T' ? T(1) : sqrt(abs(Kind == 'U' ? (1 - a) * (1 + a) : (uses_sine ? 1 - a : 1 + a) / 2));
    if (a < 1) {
      T cosine;
      const T sine = sincos((n + s) * acos(a), cosine);
      return sign * (uses_sine ? sine : cosine) / divisor;
    }
    const T value = sinh_or_cosh((n + s) * acosh(a), uses_sine) / divisor;
    return isinf(value) ? quiet_nan<T>() : sign * value;  // as the recurrence gives once it has overflowed
  }

  template <typename T>
  static T sinh_or_cosh(T x, bool uses_sine) {
    const T growth = expm1(x), sinh = (growth + growth / (growth + 1)) / 2;
    return uses_sine ? sinh : sinh + 1 / (growth + 1);
  }
};

// The physicists' for a `Scale` of 2, and the probabilists' for 1.
template <int Scale>
struct Hermite {
  template <typename T>
  T operator()(T x, T degree) {
    if (!is_degree(degree)) return 0;
    if (degree >= (kSame<T, float> ? 129 : 513)) return quiet_nan<T>();  // PyTorch's limits
    return recur(int(degree), Scale * x,
                 [&](T k, T current, T previous) { return Scale * x * current - Scale * k * previous; });
  }
};

// These have no closed form, so the degree is limited, to bound a thread's work.
template <typename T, typename Next>
T long_recurrence(T degree, T first, device ErrorSink* errors, Next next) {
  constexpr int kHighest = 30000;
  if (trunc(degree) <= kHighest) return recur<4>(int(degree), first, next);
  report_error(errors, ErrorCode::ValueOutOfRange, long(degree), 0, kHighest);
  return quiet_nan<T>();
}

struct Laguerre {
  template <typename T>
  T operator()(T x, T degree, device ErrorSink* errors) {
    if (!is_degree(degree)) return 0;
    if (x == 0) return 1;
    return long_recurrence(degree, 1 - x, errors, [&](T k, T current, T previous) {
      return ((k + k + (1 - x)) * current - k * previous) / (k + 1);
    });
  }
};

struct Legendre {
  template <typename T>
  T operator()(T x, T degree, device ErrorSink* errors) {
    if (!is_degree(degree)) return 0;
    if (abs(x) == 1) return is_odd(trunc(degree)) ? x : T(1);
    return long_recurrence(degree, x, errors, [&](T k, T current, T previous) {
      return ((k + k + 1) * x * current - k * previous) / (k + 1);
    });
  }
};
