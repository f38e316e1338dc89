// The building blocks of the precise library, which is written once for float and double.
//
// It holds whether or not fma is fused and denormals are flushed. A product and a sum in one expression may be
// contracted, so a step whose rounding matters is a statement of its own.
#ifndef __INGOT_MATH_ARITHMETIC_H
#define __INGOT_MATH_ARITHMETIC_H

#include <ingot/intrinsics.h>
#include <metal_common>

namespace metal::__math {

template <class T>
struct layout {
  using bits = conditional_t<sizeof(T) == 2, ushort, conditional_t<sizeof(T) == 4, uint, ulong>>;
  static constexpr int digits = numeric_limits<T>::digits;
  static constexpr int fraction_bits = digits - 1;
  static constexpr int bias = numeric_limits<T>::max_exponent - 1;
  static constexpr bits fraction_mask = (bits(1) << fraction_bits) - 1;
  static constexpr bits sign_mask = bits(1) << (8 * sizeof(T) - 1);
};
template <class T>
using bits_t = typename layout<T>::bits;

template <class T>
constexpr bits_t<T> to_bits(T x) {
  return __builtin_bit_cast(bits_t<T>, x);
}

// For n within the normal range.
template <class T>
constexpr T power_of_two(int n) {
  return __builtin_bit_cast(T, bits_t<T>(n + layout<T>::bias) << layout<T>::fraction_bits);
}

// x 2^n for x near 1 and n up to twice the normal range, rounded once.
template <class T>
T scale(T x, int n) {
  const int first = n >> 1;
  return x * power_of_two<T>(first) * power_of_two<T>(n - first);
}

template <class T>
T with_sign_of(T x, T sign) {
  return __builtin_elementwise_copysign(x, sign);
}

template <class T>
T negated_if(T x, bool condition) {
  return condition ? -x : x;
}

// Unlike clamp, it keeps NaN.
template <class T>
T limit(T x, T bound) {
  return abs(x) > bound ? with_sign_of(bound, x) : x;
}

// A table that needs no memory. An index past its end gives 0.
template <ulong... Words>
ulong pick(int index) {
  ulong word = 0;
  int i = 0;
  ((word = i++ == index ? Words : word), ...);
  return word;
}

// The coefficient of the highest power comes first.
template <class T, class... Coefficients>
T horner(T x, T sum, Coefficients... coefficients) {
  ((sum = sum * x + coefficients), ...);
  return sum;
}

template <class T>
struct rounded {
  T value;
  int integer;
};

// The integer nearest to the small product a b. The sum leaves it in the low bits, which saves two slow conversions.
template <class T>
rounded<T> round_product(T a, T b) {
  constexpr T shift = T(1.5f) * power_of_two<T>(layout<T>::fraction_bits);
  const T shifted = a * b + shift;
  return {shifted - shift, int(to_bits(shifted) - to_bits(shift))};
}

// Within 2.5 ULP, for a divisor that is neither tiny nor huge.
inline float rough_reciprocal(float x) {
  return __ingot_divide(1.0f, x);
}
inline double rough_reciprocal(double x) {
  return 1.0L / x;
}

// As accurate as `/` and several times cheaper, for a finite dividend and a divisor that is neither tiny nor huge.
inline float quotient(float a, float b) {
  if (INGOT_HAS(exact_division)) return a / b;
  const float reciprocal = rough_reciprocal(b);
  const float estimate = a * reciprocal;
  return __builtin_fmaf(__builtin_fmaf(-estimate, b, a), reciprocal, estimate);
}
inline double quotient(double a, double b) {
  return a / b;
}

// A double-word number, with about twice the precision of T: the unevaluated sum of a head and a much smaller tail.
template <class T>
struct wide {
  T head;
  T tail;
};

// Fast2Sum. Exact, provided that `large` is zero or the larger in magnitude.
template <class T>
wide<T> ordered_sum(T large, T small) {
  const T sum = large + small;
  return {sum, (large - sum) + small};
}

template <class T>
wide<T> exact_sum(T a, T b) {
  const T sum = a + b;
  const T from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class T>
wide<T> exact_product(T a, T b) {
  const T product = a * b;
  if (INGOT_HAS(fma)) return {product, __builtin_elementwise_fma(a, b, -product)};
  // Dekker's product: halves of the significands multiply without rounding.
  constexpr bits_t<T> upper = ~bits_t<T>(0) << (layout<T>::digits + 1) / 2;
  const T a_high = as_type<T>(to_bits(a) & upper), a_low = a - a_high;
  const T b_high = as_type<T>(to_bits(b) & upper), b_low = b - b_high;
  return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
}

template <class T>
wide<T> operator*(wide<T> a, wide<T> b) {
  const wide<T> heads = exact_product(a.head, b.head);
  return {heads.head, heads.tail + a.head * b.tail + a.tail * b.head};
}

}  // namespace metal::__math

#endif
