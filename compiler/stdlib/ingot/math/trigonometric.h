// Circular functions and their inverses.
#ifndef __INGOT_MATH_TRIGONOMETRIC_H
#define __INGOT_MATH_TRIGONOMETRIC_H

#include <ingot/math/coefficients.h>
#include <ingot/math/representation.h>
#include <ingot/math/roots.h>
#include <metal_integer>

namespace metal::__math {

// The angle quadrant pi/2 + rest, where |rest| is at most about pi/4.
template <class T>
struct angle {
  int quadrant;
  wide<T> rest;

  T sine() const { return in_quadrant(quadrant); }
  T cosine() const { return in_quadrant(quadrant + 1); }

  T in_quadrant(int q) const {
    const T x = rest.head, z = x * x;
    const T odd = x + (x * z * sin_polynomial(z) + rest.tail);
    const T even = 1 + (z * (z * cos_polynomial(z) - T(0.5f)) - x * rest.tail);
    return negated_if((q & 1) != 0 ? even : odd, (q & 2) != 0);
  }
};

template <class T>
wide<T> quarter_turns_to_radians(wide<T> turns) {
  return turns * wide<T>{constants<T>::half_pi, constants<T>::half_pi_rest};
}

// Payne and Hanek's reduction: a 2/pi modulo 4 in fixed point, from only those digits of 2/pi that bear on it.
template <class T>
angle<T> reduce_large(T a) {
  const integer_form<T> number(a);
  const ulong m = number.significand;
  // The digits before this one only add multiples of 4.
  const int first = number.exponent + 62, word = first >> 6, shift = first & 63;
  const auto window = [&](int i) {
    return two_over_pi_word<T>(word + i) << shift | two_over_pi_word<T>(word + i + 1) >> 1 >> (63 - shift);
  };

  // 2 bits of quadrant and 126 of fraction.
  const ulong middle = window(1);
  ulong high = m * window(0) + mulhi(m, middle), low = m * middle;
  if constexpr (is_same_v<T, double>) {
    const ulong carried = mulhi(m, window(2));
    low += carried;
    high += low < carried;
  }

  // Read as signed, the fraction is the distance from the nearest quadrant. It converts exactly in three parts.
  constexpr int p = layout<T>::digits;
  const long fraction = long(high << 2 | low >> 62);
  const ulong after_first = ulong(fraction) << p | low << 2 >> (64 - p);
  wide<T> turns =
      ordered_sum(T(fraction >> (64 - p)) * power_of_two<T>(-p), T(after_first >> (64 - p)) * power_of_two<T>(-2 * p));
  turns.tail += T(uint(after_first << p >> 40)) * power_of_two<T>(-2 * p - 24);
  if (isinf(a)) turns.head = T(NAN);
  return {int(high >> 62) + (fraction < 0), quarter_turns_to_radians(turns)};
}

// Argument reduction, for a that is not negative. Below the limit it is Cody and Waite's, with pi/2 in three parts.
template <class T>
angle<T> reduce(T a) {
  using C = constants<T>;
  if (a > (is_same_v<T, float> ? 6400 : 65536)) return reduce_large(a);
  const rounded<T> n = round_product(a, T(0.6366197723675814L));
  const T close = a - n.value * C::half_pi_0 - n.value * C::half_pi_1;
  const wide<T> rest = ordered_sum(close, -n.value * C::half_pi_2);
  return {n.integer, {rest.head, rest.tail - n.value * C::half_pi_3}};
}

// The angle a pi, for a that is not negative.
template <class T>
angle<T> reduce_half_turns(T a) {
  const T within_turn = a - 2 * __builtin_elementwise_floor(a * T(0.5f));
  const rounded<T> n = round_product(within_turn, T(2));
  const wide<T> rest = quarter_turns_to_radians(wide<T>{2 * within_turn - n.value, 0});
  // Near the denormals the tail has underflowed, and is dropped.
  return {n.integer, {rest.head, abs(rest.head) < T(0x1p-60f) ? T(0) : rest.tail}};
}

template <class T>
T sincos(T x, T& cosine) {
  const angle<T> reduced = reduce(abs(x));
  cosine = reduced.cosine();
  return negated_if(reduced.sine(), signbit(x));
}

template <class T>
T sin(T x) {
  return negated_if(reduce(abs(x)).sine(), signbit(x));
}

template <class T>
T cos(T x) {
  return reduce(abs(x)).cosine();
}

template <class T>
T tan(T x) {
  const angle<T> reduced = reduce(abs(x));
  return negated_if(quotient(reduced.sine(), reduced.cosine()), signbit(x));
}

// With its exact zeros made positive, each of the next three has the signs that IEEE 754 asks for.
template <class T>
T without_negative_zero(T x) {
  return x == 0 ? abs(x) : x;
}

template <class T>
T sinpi(T x) {
  return negated_if(without_negative_zero(reduce_half_turns(abs(x)).sine()), signbit(x));
}

template <class T>
T cospi(T x) {
  return without_negative_zero(reduce_half_turns(abs(x)).cosine());
}

template <class T>
T tanpi(T x) {
  return sinpi(x) / cospi(x);
}

// quarters pi/2 + x
template <class T>
T add_quarter_turns(T quarters, T x) {
  return quarters * constants<T>::half_pi + (quarters * constants<T>::half_pi_rest + x);
}

// asin(a) up to 1/2. Above that, where asin grows too steep for a polynomial, acos(a) / 2.
template <class T>
T folded_asin(T a) {
  const bool is_steep = a > T(0.5f);
  const T z = is_steep ? T(0.5f) - T(0.5f) * a : a * a;
  const T s = is_steep ? sqrt(z) : a;
  return s + s * (z * asin_polynomial(z));
}

template <class T>
T asin(T x) {
  const T folded = folded_asin(abs(x));
  return with_sign_of(abs(x) > T(0.5f) ? add_quarter_turns(T(1), -2 * folded) : folded, x);
}

template <class T>
T acos(T x) {
  const T folded = with_sign_of(folded_asin(abs(x)), x);
  return abs(x) > T(0.5f) ? add_quarter_turns(x < 0 ? T(2) : T(0), 2 * folded) : add_quarter_turns(T(1), -folded);
}

template <class T>
T atan_up_to_one(T a) {
  const T z = a * a;
  return a + a * (z * atan_polynomial(z));
}

template <class T>
T atan(T x) {
  const T a = abs(x);
  const T folded = atan_up_to_one(a > 1 ? quotient(T(1), min(a, T(0x1p60f))) : a);
  return with_sign_of(a > 1 ? add_quarter_turns(T(1), -folded) : folded, x);
}

template <class T>
T atan2(T y, T x) {
  const bool is_steep = abs(y) > abs(x);
  const T small = abs(is_steep ? x : y), large = abs(is_steep ? y : x);
  // Two zeros give 0, and two infinities 1.
  const T folded = atan_up_to_one(small == large ? T(large != 0) : small / large);
  const T quarters = is_steep ? T(1) : signbit(x) ? T(2) : T(0);
  return with_sign_of(add_quarter_turns(quarters, negated_if(folded, is_steep != signbit(x))), y);
}

}  // namespace metal::__math

#endif
