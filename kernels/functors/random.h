// Functors that turn random bits into samples.
#pragma once

#include "kernels/common/philox.h"
#include "kernels/device_error.h"
#include "kernels/functors/functor.h"

// `to` has the tensor's dtype: a value that rounds up to it would leave the half-open interval.
struct Uniform {
  template <typename Bits, typename T, typename Stored>
  T operator()(Bits bits, T from, T range, Stored to) {
    const T value = from + unit_interval(bits) * range;
    return T(cast<Stored>(value)) == T(to) ? from : value;
  }
};

TERNARY(Normal, z, mean, deviation, mean + z * deviation);
TERNARY(LogNormal, z, mean, deviation, exp(mean + z * deviation));

// Never 0, because sampling divides by it.
struct Exponential {
  template <typename Bits, typename T>
  T operator()(Bits bits, T rate, T smallest) {
    return maximum(-log1p(-open_interval(bits)) / rate, smallest);
  }
};

struct Cauchy {
  template <typename Bits, typename T>
  T operator()(Bits bits, T median, T scale) {
    return median + scale * tan(T(3.141592653589793L) * (unit_interval(bits) - T(0.5) + T(0x1p-25f)));
  }
};

struct Geometric {
  template <typename Bits, typename T>
  T operator()(Bits bits, T log_of_failure) {
    return ceil(log(open_interval(bits)) / log_of_failure);
  }
};

// A `range` of 0 stands for 2^64.
struct UniformInteger {
  long operator()(ulong bits, ulong range, long base) { return long((range == 0 ? bits : bits % range) + ulong(base)); }
};

// `odds` is the probability times 2^32.
struct Bernoulli {
  bool operator()(uint bits, long odds) { return long(bits) < odds; }
};

struct BernoulliEach {
  template <typename T>
  bool operator()(T p, uint bits, device ErrorSink* errors) {
    if (!(p >= 0 && p <= 1)) report_error(errors, ErrorCode::InvalidProbabilities);
    return p > 0 && T(open_interval(bits)) <= p;
  }
};

// The second result is the slope that was used, so it is rounded first to the dtype that `like` has.
struct RandomLeakyRelu {
  template <typename T, typename Bits, typename Stored>
  Pair<T, T> operator()(T x, Bits bits, T lower, T range, Stored /*like*/) {
    const T slope = x <= 0 ? T(cast<Stored>(T(lower + unit_interval(bits) * range))) : T(1);
    return {x * slope, slope};
  }
};
