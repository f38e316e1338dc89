// The reducers of vector norms. The argument is the order, p.
#pragma once

#include "kernels/reduce/reducers.h"

template <typename In, typename Out, typename A = opmath_t<Out>>
struct Norm1 : Sum<In, Out> {
  A lift(In x, long) const { return cast<A>(magnitude(widen(x))); }
};

template <typename In, typename Out, typename A = SumOfSquares<opmath_t<Out>>>
struct Norm2 : ScaledReduction<In, A, Out> {
  Out result(A a) const { return cast<Out>(sqrt(a.squares) * a.unit); }
};

// The square of the 2-norm.
template <typename In, typename Out, typename A = SumOfSquares<opmath_t<Out>>>
struct SquareSum : Norm2<In, Out> {
  Out result(A a) const { return cast<Out>(a.squares * a.unit * a.unit); }
};

// The p-norm without its root.
template <typename In, typename Out, typename A = opmath_t<Out>>
struct PowerSum : Norm1<In, Out> {
  A lift(In x, long index) const { return pow(Norm1<In, Out>::lift(x, index), this->argument); }
};

// For |p| <= 1, where powers stay within range.
template <typename In, typename Out, typename A = opmath_t<Out>>
struct NormSmallP : PowerSum<In, Out> {
  Out result(A a) const { return cast<Out>(pow(a, 1 / this->argument)); }
};

// The sum of (|x| / base)^p, where `base` is the magnitude whose power is greatest.
template <typename T>
struct RelativePowers {
  T base;
  T sum;
};

template <typename In, typename Out, typename V = opmath_t<Out>, typename A = RelativePowers<V>>
struct NormLargeP : Reduction<In, A, Out> {
  A identity() const { return {this->argument > 0 ? V(0) : greatest<V>(), 0}; }
  A lift(In x, long) const { return {cast<V>(magnitude(widen(x))), 1}; }
  A combine(A a, A b) const {
    const bool keeps_base = (a.base > b.base) == (this->argument > 0);
    const A major = keeps_base ? a : b, minor = keeps_base ? b : a;
    const V ratio = a.base == b.base ? V(1) : minor.base / major.base;
    return {major.base, major.sum + minor.sum * pow(ratio, this->argument)};
  }
  Out result(A a) const { return cast<Out>(a.base * pow(a.sum, 1 / this->argument)); }
};

template <typename In, typename Out, typename A = opmath_t<Out>>
struct NormMax : Norm1<In, Out> {
  A combine(A a, A b) const { return maximum(a, b); }
};

template <typename In, typename Out, typename A = opmath_t<Out>>
struct NormMin : Norm1<In, Out> {
  A identity() const { return greatest<A>(); }
  A combine(A a, A b) const { return minimum(a, b); }
};
