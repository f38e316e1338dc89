// Functions of one operand.
#pragma once

#include "kernels/common/complex_math.h"
#include "kernels/functors/functor.h"

UNARY(Acos, acos(x));
UNARY(Acosh, acosh(x));
UNARY(Asin, asin(x));
UNARY(Asinh, asinh(x));
UNARY(Atan, atan(x));
UNARY(Atanh, atanh(x));
UNARY(Ceil, ceil(x));
UNARY(Conjugate, conj(x));
UNARY(Cos, cos(x));
UNARY(Cosh, cosh(x));
UNARY(Erf, erf(x));
UNARY(Erfc, erfc(x));
UNARY(Exp, exp(x));
UNARY(Exp2, exp2(x));
UNARY(Expm1, expm1(x));
UNARY(Floor, floor(x));
UNARY(Frac, x - trunc(x));
UNARY(Log, log(x));
UNARY(Log10, log10(x));
UNARY(Log1p, log1p(x));
UNARY(Log2, log2(x));
UNARY(Neg, -wrapping(x));
UNARY(Reciprocal, cast<T>(1) / x);
UNARY(Round, rint(x));
UNARY(Rsqrt, rsqrt(x));
UNARY(Sigmoid, sigmoid(x));
UNARY(Sign, T(int(x > T(0)) - int(x < T(0))));
UNARY(Sin, sin(x));
UNARY(Sinh, sinh(x));
UNARY(Sqrt, sqrt(x));
UNARY(Tan, tan(x));
UNARY(Tanh, tanh(x));
UNARY(Trunc, trunc(x));

BINARY(RoundToFraction, x, scale, rint(x * scale) / scale);
BINARY(RoundToMultiple, x, scale, rint(x / scale) * scale);

struct Abs {
  template <typename T>
  real_t<T> operator()(T x) {
    return magnitude(x);
  }
};

struct Angle {
  template <typename T>
  real_t<T> operator()(T x) {
    if constexpr (kIsComplex<T>) {
      return atan2(x.im, x.re);
    } else {
      return is_nan(x) ? x : (x < 0 ? T(3.141592653589793L) : T(0));
    }
  }
};

struct Sgn {
  template <typename T>
  complex<T> operator()(complex<T> z) {
    const T length = magnitude(z);
    return length == 0 ? complex<T>{} : z / length;
  }
};

struct Sinc {
  template <typename T>
  T operator()(T x) {
    const T angle = x * real_t<T>(3.141592653589793L);
    return x == T{} ? cast<T>(1) : sin(angle) / angle;
  }
};

// A negative `eps` means no clamping.
struct Logit {
  template <typename T>
  T operator()(T x, T eps) {
    if (eps >= 0) x = x < eps ? eps : (x > 1 - eps ? 1 - eps : x);
    return log(x / (1 - x));
  }
};

struct NanToNum {
  template <typename T, typename R>
  T operator()(T x, R nan, R high, R low) {
    if constexpr (kIsComplex<T>) {
      return {NanToNum()(x.re, nan, high, low), NanToNum()(x.im, nan, high, low)};
    } else {
      return is_nan(x) ? T(nan) : (x == greatest<T>() ? T(high) : (x == least<T>() ? T(low) : x));
    }
  }
};

struct Frexp {
  template <typename T>
  Pair<T, int> operator()(T x) {
    int exponent = 0;
    const T mantissa = frexp(x, exponent);
    return {mantissa, exponent};
  }
};
