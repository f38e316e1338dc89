// Bitwise logic and shifts.
#pragma once

#include "kernels/functors/functor.h"

// Shifts by a negative amount, or by the type's width or more, push every bit out.
template <typename T>
bool shifts_out(T amount) {
  return bits_t<T>(amount) >= 8 * sizeof(T);
}

UNARY(BitwiseNot, kIsBool<T> ? T(!x) : T(x ^ T(-1)));
BINARY(BitwiseAnd, a, b, a & b);
BINARY(BitwiseOr, a, b, a | b);
BINARY(BitwiseXor, a, b, a ^ b);
BINARY(ShiftLeft, x, amount, shifts_out(amount) ? T(0) : T(bits_t<T>(x) << amount));
BINARY(ShiftRight, x, amount, shifts_out(amount) ? T(x < 0 ? -1 : 0) : T(x >> amount));
