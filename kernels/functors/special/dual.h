// A number together with its derivative, so that a series or a continued fraction differentiates itself.
#pragma once

#include "kernels/common/types.h"

template <typename T>
struct Dual {
  T value;
  T slope;

  Dual(T value, T slope = 0) : value(value), slope(slope) {}

  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
  friend Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
  friend Dual operator/(Dual a, Dual b) {
    const T inverse = 1 / b.value, quotient = a.value * inverse;
    return {quotient, (a.slope - quotient * b.slope) * inverse};
  }

  // A constant's zero slope would cost products: IEEE's rules forbid dropping them.
  friend Dual operator+(Dual a, T b) { return {a.value + b, a.slope}; }
  friend Dual operator*(Dual a, T b) { return {a.value * b, a.slope * b}; }
};

template <typename T>
T value_of(T x) {
  return x;
}

template <typename T>
T value_of(Dual<T> x) {
  return x.value;
}
