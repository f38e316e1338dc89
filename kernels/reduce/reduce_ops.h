// What the reduction engine (reduce.metal) can compute. A reduction has:
//
//   identity()                   the accumulator of no elements
//   lift(x, index)               the accumulator of one
//   combine(a, b)                associative and commutative
//   result(a), second(a)         its one or two outputs
#pragma once

#include "kernels/common/complex_math.h"
#include "kernels/common/numeric.h"

template <typename In, typename A, typename Out, typename Out2 = Out>
struct Reduction {
  using Input = In;
  using Accumulator = A;
  using Output = Out;
  using Second = Out2;
  using Argument = select_t<kSame<real_t<Out>, double>, double, float>;

  Argument argument;  // a number from the host: a count, an exponent

  Out2 second(A) const { return {}; }
};

// Integers accumulate unsigned, where overflow wraps.
template <typename T>
using total_t = select_t<kIsInteger<T> || kIsBool<T>, ulong, opmath_t<T>>;

template <typename T>
using compared_t = select_t<!kIsFloat<T> && sizeof(T) < 4, int, opmath_t<T>>;

template <typename In, typename Out, typename A = total_t<Out>>
struct Sum : Reduction<In, A, Out> {
  A identity() const { return cast<A>(0); }
  A lift(In x, long) const { return cast<A>(cast<Out>(x)); }
  A combine(A a, A b) const { return a + b; }
  Out result(A a) const { return cast<Out>(a); }
};

template <typename In, typename Out, typename A = total_t<Out>>
struct NanSum : Sum<In, Out> {
  A lift(In x, long) const { return is_nan(x) ? cast<A>(0) : cast<A>(cast<Out>(x)); }
};

template <typename In, typename Out, typename A = total_t<Out>>
struct Mean : Sum<In, Out> {
  Out result(A a) const { return cast<Out>(a / this->argument); }
};

template <typename In, typename Out, typename A = total_t<Out>>
struct Prod : Sum<In, Out> {
  A identity() const { return cast<A>(1); }
  A combine(A a, A b) const { return a * b; }
};

template <typename In, typename Out, typename A = total_t<Out>>
struct CountNonzero : Sum<In, Out> {
  A lift(In x, long) const { return cast<A>(cast<bool>(x)); }
};

// The greatest term of a log of sums, and what the others add. Apart, small additions survive a large peak.
template <typename T>
struct Excess {
  T peak;
  T rest;
};

template <typename In, typename Out, typename V = opmath_t<Out>, typename A = Excess<V>>
struct LogSumExp : Reduction<In, A, Out> {
  using Real = real_t<V>;

  A identity() const { return {cast<V>(least<Real>()), cast<V>(0)}; }
  A lift(In x, long) const { return {cast<V>(x), cast<V>(0)}; }
  A combine(A a, A b) const {
    const Real peak = cast<Real>(a.peak);
    if (peak == cast<Real>(b.peak) && isinf(peak)) return {b.peak, a.rest + b.rest};
    const V lead = (a.peak - b.peak) + (a.rest - b.rest);
    const bool leads = cast<Real>(lead) > 0;
    return {leads ? a.peak : b.peak, (leads ? a.rest : b.rest) + log1p(exp(leads ? -lead : lead))};
  }
  Out result(A a) const { return cast<Out>(a.peak + a.rest); }
};

// A device's conversion from half may replace the bits of a NaN.
template <typename T>
uint float_bits(T x) {
  if constexpr (kSame<T, half>) {
    const uint bits = as_type<ushort>(x);
    if ((bits & 0x7fff) > 0x7c00) return (bits & 0x8000) << 16 | 0x7fc00000 | (bits & 0x1ff) << 13;
  }
  return as_type<uint>(float(x));
}

// The bits of the double with a float's value, on a device that may lack doubles or flush denormals.
inline ulong widened_bits(uint bits) {
  const ulong sign = ulong(bits >> 31) << 63;
  const uint size = bits & 0x7fffffff;
  if (size == 0) return sign;
  if (size >= 0x7f800000) return sign | 0x7ffUL << 52 | ulong(size) << 29;
  const uint shift = max(clz(size), 8u) - 8;  // makes a denormal normal
  return sign | ((ulong(size << shift) << 29) + (ulong(1023 - 127 - shift) << 52));
}

// Of the values as 64-bit integers or doubles.
template <typename In, typename Out>
struct XorSum : Sum<In, Out> {
  ulong lift(In x, long) const {
    if constexpr (kSame<In, double>) {
      return as_type<ulong>(x);
    } else if constexpr (kIsFloat<In>) {
      return widened_bits(float_bits(x));
    } else {
      return x;
    }
  }
  ulong combine(ulong a, ulong b) const { return a ^ b; }
};

template <typename In, typename Out>
struct Any : Reduction<In, uint, Out> {
  uint identity() const { return 0; }
  uint lift(In x, long) const { return cast<bool>(x); }
  uint combine(uint a, uint b) const { return a | b; }
  Out result(uint a) const { return cast<Out>(a); }
};

template <typename In, typename Out>
struct All : Any<In, Out> {
  uint identity() const { return 1; }
  uint combine(uint a, uint b) const { return a & b; }
};

template <typename In, typename Out, typename A = compared_t<Out>>
struct Max : Reduction<In, A, Out> {
  A identity() const { return cast<A>(least<Out>()); }
  A lift(In x, long) const { return cast<A>(x); }
  A combine(A a, A b) const { return maximum(a, b); }
  Out result(A a) const { return cast<Out>(a); }
};

template <typename In, typename Out, typename A = compared_t<Out>>
struct Min : Max<In, Out> {
  A identity() const { return cast<A>(greatest<Out>()); }
  A combine(A a, A b) const { return minimum(a, b); }
};

template <typename T>
struct Range {
  T low;
  T high;
};

template <typename In, typename Out, typename V = compared_t<In>, typename A = Range<V>>
struct MinMax : Reduction<In, A, Out> {
  A identity() const { return {greatest<V>(), least<V>()}; }
  A lift(In x, long) const { return {cast<V>(x), cast<V>(x)}; }
  A combine(A a, A b) const { return {minimum(a.low, b.low), maximum(a.high, b.high)}; }
  Out result(A a) const { return cast<Out>(a.low); }
  Out second(A a) const { return cast<Out>(a.high); }
};

template <typename T>
struct Candidate {
  long index;
  T value;
};

// The first NaN wins, and otherwise the first of the extreme values; or with `Last`, the last.
template <typename In, bool Largest, bool Last = false, typename V = compared_t<In>, typename A = Candidate<V>>
struct Extreme : Reduction<In, A, long, In> {
  A identity() const {
    return {Last ? least<long>() : greatest<long>(), cast<V>(Largest ? least<In>() : greatest<In>())};
  }
  A lift(In x, long index) const { return {index, cast<V>(x)}; }
  A combine(A a, A b) const {
    const bool tie = a.value == b.value || (is_nan(a.value) && is_nan(b.value));
    const bool better = is_nan(a.value) || (Largest ? a.value > b.value : a.value < b.value);
    const bool wins = tie ? (a.index < b.index) != Last : better;
    return {wins ? a.index : b.index, wins ? a.value : b.value};
  }
  long result(A a) const { return a.index; }
  In second(A a) const { return cast<In>(a.value); }
};

template <typename In, typename Out>
using ArgMax = Extreme<In, true>;
template <typename In, typename Out>
using ArgMin = Extreme<In, false>;
template <typename In, typename Out>
using LastArgMax = Extreme<In, true, true>;
template <typename In, typename Out>
using LastArgMin = Extreme<In, false, true>;

// The real part of a * conj(b).
template <typename T>
real_t<T> inner_product(T a, T b) {
  if constexpr (kIsComplex<T>) {
    return a.re * b.re + a.im * b.im;
  } else {
    return a * b;
  }
}

template <typename In, typename Out, typename A = opmath_t<Out>>
struct Norm1 : Sum<In, Out> {
  A lift(In x, long) const { return cast<A>(magnitude(cast<opmath_t<In>>(x))); }
};

template <typename In, typename Out, typename A = opmath_t<Out>>
struct Norm2 : Sum<In, Out> {
  A lift(In x, long) const { return cast<A>(inner_product(cast<opmath_t<In>>(x), cast<opmath_t<In>>(x))); }
  Out result(A a) const { return cast<Out>(sqrt(a)); }
};

template <typename In, typename Out, typename A = opmath_t<Out>>
struct NormP : Norm1<In, Out> {
  A lift(In x, long index) const { return pow(Norm1<In, Out>::lift(x, index), this->argument); }
  Out result(A a) const { return cast<Out>(pow(a, 1 / this->argument)); }
};

// The last two norms, without their roots.
template <typename In, typename Out, typename A = opmath_t<Out>>
struct SquareSum : Norm2<In, Out> {
  Out result(A a) const { return cast<Out>(a); }
};

template <typename In, typename Out, typename A = opmath_t<Out>>
struct PowerSum : NormP<In, Out> {
  Out result(A a) const { return cast<Out>(a); }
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

template <typename T>
struct Moments {
  T mean;
  real_t<T> squares;  // the sum of squared distances from the mean
  real_t<T> count;
};

// Welford's update, which stays accurate when the mean dwarfs the spread. The argument is the divisor.
template <typename In, typename Out, typename V = opmath_t<In>, typename A = Moments<V>>
struct Var : Reduction<In, A, Out, In> {
  using Real = real_t<V>;

  A identity() const { return {cast<V>(0), 0, 0}; }
  A lift(In x, long) const {
    const V value = cast<V>(x);
    return {value, inner_product(value - value, value - value), 1};  // NaN, not 0, for a value that is not finite
  }
  A combine(A a, A b) const {
    const Real count = a.count + b.count;
    const Real share = a.count == 0 ? Real(1) : rough_ratio(b.count, count);
    const V delta = b.mean - a.mean;
    return {a.mean + delta * share, a.squares + b.squares + inner_product(delta * (a.count * share), delta), count};
  }
  Out result(A a) const { return cast<Out>(variance(a)); }
  In second(A a) const { return a.count == 0 ? quiet_nan<In>() : cast<In>(a.mean); }

  Real variance(A a) const { return a.count == 0 ? quiet_nan<Real>() : a.squares / this->argument; }
};

template <typename In, typename Out, typename A = Moments<opmath_t<In>>>
struct Std : Var<In, Out> {
  Out result(A a) const { return cast<Out>(sqrt(this->variance(a))); }
};

// The second pass of a split reduction, whose elements are the first pass's accumulators.
template <typename Op, typename A = typename Op::Accumulator>
struct Merge : Op {
  using Input = A;
  A lift(A a, long) const { return a; }
};
