// The reducers of eager reductions, scans, foreach ops and torch.compile's kernels. A reducer has:
//
//   identity()                   the accumulator of no elements
//   lift(x, index)               the accumulator of one
//   combine(a, b)                associative and commutative
//   result(a), second(a)         its one or two outputs
//
// Kernels add elements with `fold`. A reducer that sets kFoldsBatches has its own, and need not have `lift`.
#pragma once

#include "kernels/common/complex_math.h"
#include "kernels/common/moments.h"
#include "kernels/common/read_ahead.h"
#include "kernels/reduce/reduce_params.h"

template <typename In, typename A, typename Out, typename Out2 = Out>
struct Reduction {
  using Input = In;
  using Accumulator = A;
  using Output = Out;
  using Second = Out2;
  using Argument = select_t<kSame<real_t<Out>, double>, double, float>;
  static constexpr bool kFoldsBatches = false;
  static_assert(sizeof(A) <= accumulator_bytes(sizeof(opmath_t<In>), sizeof(opmath_t<Out>)));

  Argument argument;  // a number from the host: a count, an exponent

  Out2 second(A) const { return {}; }
};

template <typename Op>
Op make_reducer(RealArgument argument) {
  Op op;
  op.argument = real_value<typename Op::Argument>(argument);
  return op;
}

// Adds values.v[0] to values.v[N - 1], whose indices are first, first + step, ...
template <int N, typename Op, typename A, typename Values, typename Index = uint>
A fold(Op op, A total, Values values, Index first = 0, Index step = 1) {
  if constexpr (Op::kFoldsBatches) {
    return op.template fold<N>(total, values);
  } else {
#pragma unroll
    for (int k = 0; k < N; ++k) total = op.combine(total, op.lift(values.v[k], first + k * step));
    return total;
  }
}

template <typename Op, typename A, typename Index = uint>
A fold_one(Op op, A total, typename Op::Input x, Index index = 0) {
  return fold<1>(op, total, Batch<typename Op::Input, 1>{{x}}, index);
}

// `combine` as a function object, for team_reduce and its like.
template <typename Op>
struct Combiner {
  Op op;

  template <typename A>
  A operator()(A a, A b) const {
    return op.combine(a, b);
  }
};

// Reduces what `Op` has accumulated: the second pass of a split reduction, or the carries of a scan.
template <typename Op, typename A = typename Op::Accumulator>
struct Merge : Op {
  using Input = A;
  static constexpr bool kFoldsBatches = false;

  A lift(A a, long) const { return a; }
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

// Unlike Sum, it does not round each element to the result's dtype first.
template <typename In, typename Out, typename A = total_t<Out>>
struct UnroundedSum : Sum<In, Out> {
  A lift(In x, long) const { return cast<A>(x); }
};

template <typename In, typename Out, typename A = total_t<Out>>
struct IntegerProd : Sum<In, Out> {
  A identity() const { return cast<A>(1); }
  A combine(A a, A b) const { return a * b; }
};

// The prefix products of a few factors, in plain floats.
template <typename T, int N>
struct PlainProducts {
  T v[N];
  bool in_range;  // with a margin, so that they can be the significands of ExtendedFloats
};

// A parallel product regroups its factors, and a group may overflow or underflow where the whole does not. With an
// extended exponent none does, so that a zero stays zero however large the other factors are.
template <typename In, typename Out, typename V = opmath_t<Out>, typename A = ExtendedFloat<V>>
struct FloatProd : Reduction<In, A, Out> {
  static constexpr bool kFoldsBatches = true;
  static constexpr int kSaturatedExponent = 1 << 24;  // 64 of these still fit an int

  A identity() const { return {cast<V>(1), 0}; }
  A lift(In x, long) const { return A{cast<V>(cast<Out>(x)), 0}.normalized(); }
  A combine(A a, A b) const {
    const A product = (a * b).normalized();
    return {product.significand, clamp(product.exponent, -kSaturatedExponent, kSaturatedExponent)};
  }
  template <int N, typename Values>
  A fold(A total, Values values) const {
    return combine(total, N == 1 ? lift(values.v[0], 0) : product_of<N>(values, plain_products<N>(values)));
  }
  Out result(A a) const { return cast<Out>(a.value()); }

  template <int N, typename Values>
  PlainProducts<V, N> plain_products(Values values) const {
    using Real = real_t<V>;
    constexpr int kLimit = kMaxExponent<Real> * 3 / 4;
    PlainProducts<V, N> products;
    Real low = 1, high = 1;
#pragma unroll
    for (int k = 0; k < N; ++k) {
      const V factor = cast<V>(cast<Out>(values.v[k]));
      products.v[k] = k == 0 ? factor : products.v[k - 1] * factor;
      low = fmin(low, largest_part(products.v[k]));
      high = fmax(high, largest_part(products.v[k]));
    }
    products.in_range = low > power_of_two<Real>(-kLimit) && high < power_of_two<Real>(kLimit);
    return products;
  }

  // Not normalized.
  template <int N, typename Values>
  A product_of(Values values, PlainProducts<V, N> plain) const {
    if (plain.in_range) return {plain.v[N - 1], 0};
    A product = identity();
#pragma unroll
    for (int k = 0; k < N; ++k) product = product * lift(values.v[k], 0);
    return product;
  }
};

template <typename In, typename Out>
using Prod = select_t<kIsFloat<real_t<Out>>, FloatProd<In, Out>, IntegerProd<In, Out>>;

template <typename In, typename Out, typename A = total_t<Out>>
struct CountNonzero : Sum<In, Out> {
  A lift(In x, long) const { return cast<A>(cast<bool>(x)); }
};

// A log-sum-exp as its greatest term plus what the others add. Kept apart, small additions are not rounded away.
template <typename T>
struct PeakAndRest {
  T peak;
  T rest;
};

template <typename In, typename Out, typename V = opmath_t<Out>, typename A = PeakAndRest<V>>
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

// The xor of the values' bits as 64-bit integers or doubles.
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
struct Indexed {
  long index;
  T value;
};

template <typename Op>
constexpr bool kTracksIndex = kSame<typename Op::Accumulator, Indexed<compared_t<typename Op::Second>>>;

// The first NaN wins, and otherwise the first of the extreme values; or with `Last`, the last.
template <typename In, bool Largest, bool Last = false, typename V = compared_t<In>, typename A = Indexed<V>>
struct ArgExtreme : Reduction<In, A, long, In> {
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
using ArgMax = ArgExtreme<In, true>;
template <typename In, typename Out>
using ArgMin = ArgExtreme<In, false>;
template <typename In, typename Out>
using LastArgMax = ArgExtreme<In, true, true>;
template <typename In, typename Out>
using LastArgMin = ArgExtreme<In, false, true>;

// For the accumulators of kernels/common/moments.h, which rescale once for each batch of elements.
template <typename In, typename A, typename... Results>
struct ScaledReduction : Reduction<In, A, Results...> {
  static constexpr bool kFoldsBatches = true;

  A identity() const { return {}; }
  A combine(A a, A b) const { return a + b; }
  template <int N, typename Values>
  A fold(A total, Values values) const {
    return add_elements<N>(total, values);
  }
};

// The argument is the divisor.
template <typename In, typename Out, typename V = opmath_t<In>, typename A = Moments<V, real_t<V>>>
struct Var : ScaledReduction<In, A, Out, In> {
  Out result(A a) const { return cast<Out>(variance_of(a, this->argument)); }
  In second(A a) const { return a.count == 0 ? quiet_nan<In>() : cast<In>(mean_of(a)); }
};

template <typename In, typename Out, typename A = typename Var<In, Out>::Accumulator>
struct Std : Var<In, Out> {
  Out result(A a) const { return cast<Out>(deviation_of(a, this->argument)); }
};
