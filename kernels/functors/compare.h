// Comparisons, logic and selection.
#pragma once

#include "kernels/functors/functor.h"

#define RELATION(Name, ...)     \
  struct Name {                 \
    template <typename T>       \
    bool operator()(T a, T b) { \
      return __VA_ARGS__;       \
    }                           \
  }
#define PREDICATE(Name, ...) \
  struct Name {              \
    template <typename T>    \
    bool operator()(T x) {   \
      return __VA_ARGS__;    \
    }                        \
  }

RELATION(Equal, a == b);
RELATION(NotEqual, a != b);
RELATION(Less, a < b);
RELATION(LessEqual, a <= b);
RELATION(Greater, a > b);
RELATION(GreaterEqual, a >= b);
RELATION(LogicalAnd, cast<bool>(a) && cast<bool>(b));
RELATION(LogicalOr, cast<bool>(a) || cast<bool>(b));
RELATION(LogicalXor, cast<bool>(a) != cast<bool>(b));

PREDICATE(LogicalNot, !cast<bool>(x));
PREDICATE(IsPositiveInfinity, x == greatest<T>());
PREDICATE(IsNegativeInfinity, x == least<T>());
PREDICATE(SignBit, as_type<bits_t<T>>(x) >> (8 * sizeof(T) - 1) != 0 && !kIsUnsigned<T>);

BINARY(Maximum, a, b, maximum(a, b));
BINARY(Minimum, a, b, minimum(a, b));
BINARY(MaximumOfNumbers, a, b, a > b || is_nan(b) ? a : b);
BINARY(MinimumOfNumbers, a, b, a < b || is_nan(b) ? a : b);
TERNARY(Clamp, x, low, high, minimum(maximum(x, low), high));

struct Where {
  template <typename T>
  T operator()(bool condition, T a, T b) {
    return condition ? a : b;
  }
};
