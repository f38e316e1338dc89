// A functor is the arithmetic of a pointwise op, shared by eager kernels, epilogues and torch.compile's kernels. Its
// operator() takes one value of each input and returns the output, or a Pair for two. Values come in the op's opmath
// type, so a functor sees float for half and bfloat.
#pragma once

#include "kernels/common/numeric.h"

template <typename A, typename B>
struct Pair {
  A first;
  B second;
};

struct Identity {
  template <typename T>
  T operator()(T x) {
    return x;
  }
};

// Functors whose arguments and result all have one type, T.
#define UNARY(Name, ...)  \
  struct Name {           \
    template <typename T> \
    T operator()(T x) {   \
      return __VA_ARGS__; \
    }                     \
  }
#define BINARY(Name, a, b, ...) \
  struct Name {                 \
    template <typename T>       \
    T operator()(T a, T b) {    \
      return __VA_ARGS__;       \
    }                           \
  }
#define TERNARY(Name, a, b, c, ...) \
  struct Name {                     \
    template <typename T>           \
    T operator()(T a, T b, T c) {   \
      return __VA_ARGS__;           \
    }                               \
  }
