#include "kernels/common/elementwise.h"

BINARY(SquaredError, x, target, (x - target) * (x - target));

struct SquaredErrorBackward {
  template <typename T>
  T operator()(T x, T target, T grad, T norm) {
    return norm * (x - target) * grad;
  }
};

struct SmoothL1 {
  template <typename T>
  T operator()(T x, T target, T beta) {
    const T error = fabs(x - target);
    return error < beta ? error * error / (2 * beta) : error - beta / 2;
  }
};

struct SmoothL1Backward {
  template <typename T>
  T operator()(T x, T target, T grad, T norm, T beta) {
    const T error = x - target;
    return norm * grad * (error <= -beta ? T(-1) : (error >= beta ? T(1) : error / beta));
  }
};

struct Huber {
  template <typename T>
  T operator()(T x, T target, T delta) {
    const T error = fabs(x - target);
    return error < delta ? error * error / 2 : delta * (error - delta / 2);
  }
};

struct HuberBackward {
  template <typename T>
  T operator()(T x, T target, T grad, T norm, T delta) {
    return norm * grad * minimum(maximum(x - target, -delta), delta);
  }
};

// PyTorch bounds the logarithms and the gradient's divisor, so that probabilities of 0 and 1 give finite results.
struct CrossEntropy {
  template <typename T>
  T operator()(T x, T target, T weight, device ErrorSink* errors) {
    if (!(x >= 0 && x <= 1 && target >= 0 && target <= 1)) report_error(errors, ErrorCode::AssertionFailed);
    return weight * ((target - 1) * maximum(log1p(-x), T(-100)) - target * maximum(log(x), T(-100)));
  }
};

struct CrossEntropyBackward {
  template <typename T>
  T operator()(T x, T target, T grad, T weight, T count) {
    return grad * (x - target) / maximum((1 - x) * x, T(1e-12f)) * weight / count;
  }
};
