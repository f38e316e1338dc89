// Activation functions and their gradients.
#pragma once

#include "kernels/common/complex_math.h"
#include "kernels/functors/functor.h"

template <typename T>
T normal_cdf(T x) {
  return (1 + erf(x * T(0.7071067811865476L))) * T(0.5);
}

// Twice the argument of tanh in GELU's approximation, because (1 + tanh(u)) / 2 is sigmoid(2u).
template <typename T>
T gelu_logit(T x, T cubic = T(0.044715L)) {
  return T(1.5957691216057308L) * (1 + cubic * x * x);
}

template <typename T>
T relu6(T x) {
  return minimum(maximum(x, T(0)), T(6));
}

UNARY(Relu, maximum(x, T(0)));
UNARY(Gelu, x * normal_cdf(x));
BINARY(GeluBackward, grad, x, grad * (normal_cdf(x) + x * quick_exp(x * x * T(-0.5)) * T(0.3989422804014327L)));
UNARY(GeluTanh, x * quick_sigmoid(x * gelu_logit(x)));

struct GeluTanhBackward {
  template <typename T>
  T operator()(T grad, T x) {
    const T s = quick_sigmoid(x * gelu_logit(x));
    return grad * (s + x * s * (1 - s) * gelu_logit(x, T(3 * 0.044715L)));
  }
};

BINARY(SigmoidBackward, grad, y, grad * conj((cast<T>(1) - y) * y));
BINARY(TanhBackward, grad, y, grad * conj(cast<T>(1) - y * y));
UNARY(Silu, kIsComplex<T> ? x / (cast<T>(1) + exp(-x)) : x * quick_sigmoid(x));

struct SiluBackward {
  template <typename T>
  T operator()(T grad, T x) {
    const T s = quick_sigmoid(x);
    return grad * conj(s * (cast<T>(1) + x * (cast<T>(1) - s)));
  }
};

UNARY(Mish, x * tanh(log1p(exp(x))));

struct MishBackward {
  template <typename T>
  T operator()(T grad, T x) {
    const T t = tanh(log1p(exp(x)));
    return grad * (t + x * sigmoid(x) * (1 - t * t));
  }
};

UNARY(LogSigmoid, minimum(x, T(0)) - log1p(exp(-fabs(x))));
BINARY(LogSigmoidBackward, grad, x, grad * sigmoid(-x));
BINARY(Glu, a, b, a * sigmoid(b));

struct GluBackward {
  template <typename T>
  Pair<T, T> operator()(T grad, T a, T b) {
    const T s = sigmoid(b);
    return {grad * s, grad * a * s * (1 - s)};
  }
};

struct GluJvp {
  template <typename T>
  T operator()(T result, T b, T da, T db) {
    const T s = sigmoid(b);
    return da * s + result * db * (1 - s);
  }
};

// A negative `eps` means that the input was not clamped.
struct LogitBackward {
  template <typename T>
  T operator()(T grad, T x, T eps) {
    if (eps < 0 && (x < 0 || x > 1)) return quiet_nan<T>();
    return eps >= 0 && (x < eps || x > 1 - eps) ? T(0) : grad / (x * (1 - x));
  }
};

// Forward, `passed` is x; backward, it is the gradient.
struct Threshold {
  template <typename T>
  T operator()(T x, T passed, T threshold, T value) {
    return x <= threshold ? value : passed;
  }
};

BINARY(LeakyRelu, x, slope, x > 0 ? x : x * slope);
TERNARY(LeakyReluBackward, x, grad, slope, x > 0 ? grad : grad * slope);

struct PreluBackward {
  template <typename T>
  Pair<T, T> operator()(T x, T slope, T grad) {
    return {x > 0 ? grad : grad * slope, x > 0 ? T(0) : grad * x};
  }
};

struct Elu {
  template <typename T>
  T operator()(T x, T alpha, T scale, T input_scale) {
    return x > 0 ? x * scale : expm1(x * input_scale) * (alpha * scale);
  }
};

struct EluBackward {
  template <typename T>
  T operator()(T grad, T x, T alpha, T scale, T input_scale, bool x_is_result) {
    if (!(x <= 0)) return grad * scale;
    return grad * input_scale * (x_is_result ? x + alpha * scale : alpha * scale * exp(x * input_scale));
  }
};

TERNARY(Softplus, x, beta, threshold, threshold < x * beta ? x : log1p(exp(x * beta)) / beta);

struct SoftplusBackward {
  template <typename T>
  T operator()(T grad, T x, T beta, T threshold) {
    return x * beta > threshold ? grad : grad * sigmoid(x * beta);
  }
};

struct HardtanhBackward {
  template <typename T>
  T operator()(T grad, T x, T low, T high) {
    return x <= low || x >= high ? T(0) : grad;
  }
};

UNARY(Hardsigmoid, relu6(x + 3) / 6);
BINARY(HardsigmoidBackward, grad, x, x > -3 && x < 3 ? grad / 6 : T(0));
UNARY(Hardswish, x * relu6(x + 3) / 6);
BINARY(HardswishBackward, grad, x, x <= -3 ? T(0) : (x < 3 ? grad * (x / 3 + T(0.5)) : grad));
BINARY(Hardshrink, x, bound, fabs(x) <= bound ? T(0) : x);
BINARY(Softshrink, x, bound, fabs(x) <= bound ? T(0) : x - copysign(bound, x));
TERNARY(ShrinkBackward, grad, x, bound, fabs(x) <= bound ? T(0) : grad);
