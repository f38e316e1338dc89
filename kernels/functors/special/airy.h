#pragma once

#include "kernels/functors/special/airy_coefficients.h"

struct AiryAi {
  template <typename T>
  T operator()(T x) {
    if (x >= -kAiryFarStart && x <= 1) return airy_polynomial(x + 1);
    if (isinf(x)) return quiet_nan<T>();  // as in PyTorch
    const T root = sqrt(abs(x)), r = rsqrt(root);
    const wide<T> zeta = exponent(abs(x), root);
    if (x > 0) return wide_exp(wide<T>{-zeta.head, -zeta.tail}) * (r * airy_decay_polynomial(r * r * r - T(0.5f)));

    const T inverse = 1 / zeta.head, t = 6 * inverse * inverse - T(0.25f);
    T cosine;
    const T sine = sincos(zeta.head, cosine);
    // Where the tail is not small, neighbouring arguments have unrelated phases anyway.
    const T tail = abs(zeta.tail) < T(0.125f) ? zeta.tail : T(0);
    const complex<T> turn{1 - tail * tail * T(0.5f), tail};
    const complex<T> envelope{airy_p_polynomial(t), airy_q_polynomial(t) * inverse};
    return (envelope * turn * complex<T>{sine + cosine, sine - cosine}).re * r;
  }

  // 2/3 x^(3/2)
  template <typename T>
  static wide<T> exponent(T x, T root) {
    using Constants = metal::__math::constants<T>;
    const wide<T> square = exact_product(root, root);
    const wide<T> whole_root{root, (x - square.head - square.tail) / (2 * root)};
    return wide<T>{Constants::two_thirds, Constants::two_thirds_rest} * wide<T>{x, 0} * whole_root;
  }
};
