// Arithmetic on two or more operands.
#pragma once

#include "kernels/common/complex_math.h"
#include "kernels/common/divider.h"
#include "kernels/device_error.h"
#include "kernels/functors/functor.h"

BINARY(Add, a, b, wrapping(a) + wrapping(b));
BINARY(Sub, a, b, wrapping(a) - wrapping(b));
TERNARY(AddScaled, a, b, alpha, wrapping(a) + wrapping(alpha) * wrapping(b));
BINARY(Mul, a, b, wrapping(a) * wrapping(b));
BINARY(Div, a, b, a / b);
BINARY(Atan2, a, b, atan2(a, b));
BINARY(Hypot, a, b, hypot(a, b));
BINARY(Copysign, a, b, copysign(a, b));
BINARY(Heaviside, x, at_zero, x == T(0) ? at_zero : T(x > T(0)));
BINARY(XLogY, x, y, x == 0 && !is_nan(y) ? T(0) : x * log(y));
BINARY(XLog1pY, x, y, x == 0 && !is_nan(y) ? T(0) : x * log1p(y));
BINARY(LogAddExp2, a, b, a == b && isinf(a) ? a : maximum(a, b) + log1p(exp2(-fabs(a - b))) * T(1.4426950408889634L));

struct LogAddExp {
  template <typename T>
  T operator()(T a, T b) {
    const real_t<T> x = cast<real_t<T>>(a);
    const real_t<T> y = cast<real_t<T>>(b);
    if (x == y && isinf(x)) return a;
    return x < y ? b + log1p(exp(a - b)) : a + log1p(exp(b - a));
  }
};

struct AddCMul {
  template <typename T>
  T operator()(T self, T a, T b, T value) {
    return wrapping(self) + wrapping(value) * wrapping(a) * wrapping(b);
  }
};

struct AddCDiv {
  template <typename T>
  T operator()(T self, T a, T b, T value) {
    return self + value * (a / b);
  }
};

// Working from the nearer end makes both ends exact.
TERNARY(Lerp, start, end, weight,
        magnitude(weight) < 0.5f ? start + weight * (end - start) : end - (end - start) * (cast<T>(1) - weight));

struct MakeComplex {
  template <typename T>
  complex<T> operator()(T re, T im) {
    return {re, im};
  }
};

struct Polar {
  template <typename T>
  complex<T> operator()(T length, T angle) {
    T cosine;
    const T sine = sincos(angle, cosine);
    return {length * cosine, length * sine};
  }
};

UNARY(Square, wrapping(x) * wrapping(x));
UNARY(Cube, wrapping(x) * wrapping(x) * wrapping(x));
UNARY(InverseSquare, cast<T>(1) / (x * x));

struct Pow {
  template <typename T>
  T operator()(T base, T exponent) {
    if constexpr (kIsInteger<T>) {
      if (exponent < 0 && base != 1 && base != T(-1)) return 0;
      auto factor = wrapping(base);
      decltype(factor) result = 1;
      for (bits_t<T> rest = exponent; rest != 0; rest >>= 1, factor *= factor) {
        if (rest & 1) result *= factor;
      }
      return result;
    } else {
      return pow(base, exponent);
    }
  }
};

// Rounds toward zero. The two divisions that a device leaves undefined, by 0 and of the least value by -1, are avoided.
template <typename T, typename Errors>
Division<T> divide_integers(T a, T b, Errors errors) {
  if (b == 0) {
    report_error(errors, ErrorCode::DivisionByZero);
    return {0, 0};
  }
  const auto whole = wrapping(bits_t<T>(magnitude(a))) / wrapping(bits_t<T>(magnitude(b)));
  const auto quotient = (a < 0) != (b < 0) ? 0 - whole : whole;
  return {T(quotient), T(wrapping(a) - quotient * wrapping(b))};
}

struct DivTrunc {
  template <typename T, typename Errors>
  T operator()(T a, T b, Errors errors) {
    return divide_integers(a, b, errors).quotient;
  }
  template <typename T>
  T operator()(T a, T b) {
    return trunc(a / b);
  }
};

struct DivFloor {
  template <typename T, typename Errors>
  T operator()(T a, T b, Errors errors) {
    const Division<T> division = divide_integers(a, b, errors);
    return division.quotient - T(needs_floor_step(division.remainder, b));
  }
  // Not floor(a / b): that quotient can round up to an integer. Without its remainder, a divides nearly exactly.
  template <typename T>
  T operator()(T a, T b) {
    if (b == 0) return a / b;
    const T remainder = fmod(a, b);
    const T quotient = (a - remainder) / b - T(needs_floor_step(remainder, b));
    if (quotient == 0) return copysign(T(0), a / b);
    const T below = floor(quotient);
    return quotient - below > T(0.5) ? below + 1 : below;
  }
};

struct Fmod {
  template <typename T, typename Errors>
  T operator()(T a, T b, Errors errors) {
    return divide_integers(a, b, errors).remainder;
  }
  template <typename T>
  T operator()(T a, T b) {
    return fmod(a, b);
  }
};

// From that of a truncated division.
template <typename T>
T floored_remainder(T remainder, T divisor) {
  return needs_floor_step(remainder, divisor) ? T(remainder + divisor) : remainder;
}

struct Remainder {
  template <typename T, typename... Errors>
  T operator()(T a, T b, Errors... errors) {
    return floored_remainder(Fmod()(a, b, errors...), b);
  }
};

struct Gcd {
  template <typename T>
  T operator()(T a, T b) {
    auto x = wrapping(bits_t<T>(magnitude(a)));
    auto y = wrapping(bits_t<T>(magnitude(b)));
    while (y != 0) {
      const auto rest = x % y;
      x = y;
      y = rest;
    }
    return x;
  }
};

struct Lcm {
  template <typename T>
  T operator()(T a, T b) {
    const auto divisor = wrapping(bits_t<T>(Gcd()(a, b)));
    return divisor == 0 ? T(0) : magnitude(T(wrapping(bits_t<T>(magnitude(a))) / divisor * wrapping(b)));
  }
};
