// The error function and its complement.
#ifndef __INGOT_MATH_ERROR_FUNCTION_H
#define __INGOT_MATH_ERROR_FUNCTION_H

#include <ingot/math/exponential.h>

namespace metal::__math {

// For erf's tail the hardware's exp2 is good enough: the larger its error, the smaller the term.
inline float tail_exp2(float x) {
  return __ingot_glsl<float>(__spirv::Exp2, x);
}
inline double tail_exp2(double x) {
  return exp2(x);
}

template <class T>
T erf(T x) {
  const T a = abs(x);
  const T large = 1 - tail_exp2(erf_tail_polynomial(min(a, constants<T>::erf_limit) - 1));
  return with_sign_of(a >= 1 ? large : a + a * erf_polynomial(a * a), x);
}

template <class T>
T erfc(T x) {
  const T a = abs(limit(x, constants<T>::erfc_limit));
  const wide<T> square = exact_product(a, a);
  const wide<T> power = exact_sum(erfc_polynomial(quotient(a, a + 2) - T(0.5f)), -square.head);
  // The divisor's rounding error is compensated in the exponent.
  const wide<T> divisor = exact_sum(T(1), 2 * a);
  const T correction = power.tail - square.tail - divisor.tail * rough_reciprocal(divisor.head);
  const T positive = exp(wide<T>{power.head, correction}) / divisor.head;
  return x < 0 ? 2 - positive : positive;
}

}  // namespace metal::__math

#endif
