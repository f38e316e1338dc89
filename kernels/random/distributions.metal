// Distributions that are sampled by rejection. Each functor ends with the element's position and the op's sequence.

#include "kernels/common/elementwise.h"
#include "kernels/functors/special/incomplete_gamma.h"

// No loop draws more often than this. A valid parameter gets that far with a probability below 10^-30.
constant constexpr int kMaxDraws = 64;
// Below this mean, a count is made by adding waiting times.
constant constexpr float kLargeMean = 10;

// An element's own part of the op's sequence: the blocks whose low 48 bits are its position.
template <typename T>
struct Draws {
  RandomSequence sequence;
  ulong block;

  // Four values in (0, 1).
  Pack<T, 4> next() {
    using Bits = RandomBits<bits_t<T>>;
    Pack<T, 4> values;
#pragma unroll
    for (int k = 0; k < 4; k += Bits::kCount, block += 1UL << 48) {
      const auto bits = Bits::draw(philox(sequence, block));
#pragma unroll
      for (int i = 0; i < Bits::kCount; ++i) values.v[k + i] = open_interval(bits.v[i]);
    }
    return values;
  }
};

// By the method of Marsaglia and Tsang (2000). A shape below 1 is raised by 1, and the variate then multiplied by
// U^(1 / shape). That may underflow, so the second result is its logarithm.
template <typename T>
Pair<T, T> gamma_variate(T shape, Draws<T> draws) {
  if (!(shape >= 0) || isinf(shape)) return {shape > 0 ? shape : quiet_nan<T>(), 0};
  const T d = shape + (shape < 1 ? T(2.0L / 3) : T(-1.0L / 3)), c = rsqrt(d) / 3;
#pragma nounroll
  for (int attempt = 0; attempt < kMaxDraws; ++attempt) {
    const Pack<T, 4> u = draws.next();
    const T normal = sqrt(-2 * log(u.v[0])) * cospi(2 * u.v[1]);
    const T w = c * normal, cube = (1 + w) * (1 + w) * (1 + w);
    if (cube > 0 && log(u.v[2]) < normal * normal / 2 - d * log_gap(w * (3 + w * (3 + w)), cube)) {
      return {d * cube, shape < 1 ? log(u.v[3]) / abs(shape) : T(0)};
    }
  }
  return {d, 0};
}

// Never below `smallest`, so that its logarithm is finite.
struct Gamma {
  template <typename T>
  T operator()(T shape, T smallest, long position, RandomSequence sequence) {
    const auto [factor, exponent] = gamma_variate(shape, Draws<T>{sequence, ulong(position)});
    return maximum(factor * exp(exponent), smallest);
  }
};

// Finite even for a shape of 0.
struct LogOfGamma {
  template <typename T>
  T operator()(T shape, long position, RandomSequence sequence) {
    const auto [factor, exponent] = gamma_variate(shape, Draws<T>{sequence, ulong(position)});
    return maximum(log(factor) + exponent, -numeric_limits<T>::max());
  }
};

// The number of events up to `end`, where wait(E) is the time to the next for a standard exponential E.
template <typename T, typename Wait>
T count_events(T end, Draws<T> draws, Wait wait) {
  T time = 0, count = 0;
#pragma nounroll
  for (int attempt = 0; attempt < kMaxDraws && time <= end; ++attempt) {
    const Pack<T, 4> u = draws.next();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      time += wait(-log1p(-u.v[i]));
      count += T(time <= end);
    }
  }
  return count;
}

// The logarithm of a Poisson probability, but for a term that depends only on the mean. `excess` is count - mean,
// which stays exact where the count is rounded.
template <typename T>
T log_poisson(T count, T excess, T mean) {
  const T z = count + 1, logarithm = log(z);
  const T small = Lgamma::near(min(z, T(kAsymptoticStart))) - (z - T(0.5f)) * logarithm + z - T(0.9189385332046728L);
  return logarithm / 2 - z * log_gap(-(excess + 1) / z, mean / z) - (z < kAsymptoticStart ? small : stirling_error(z));
}

// Stadlober's ratio of uniforms (1990), for a Poisson or binomial count of at most `last`. Counts are taken as steps
// from floor(mean), so a huge mean costs no accuracy. `mode` is such a step.
template <typename T, typename LogMass>
T ratio_of_uniforms(T mean, T variance, T mode, T last, Draws<T> draws, LogMass log_mass) {
  const T e = exp(T(1)), width = sqrt(8 / e) * sqrt(variance + T(0.5f)) + (3 - 2 * sqrt(3 / e));
  const T base = floor(mean), fraction = mean - base;
  T peak = 0, step = mode;
  // The first pass only measures the peak, so that the code of `log_mass` is there once.
#pragma nounroll
  for (int attempt = 0; attempt <= kMaxDraws; ++attempt) {
    const Pack<T, 4> u = draws.next();
    if (attempt > 0) step = floor(fraction + T(0.5f) + width * (u.v[1] - T(0.5f)) / u.v[0]);
    if (step < -base || base + step > last) continue;
    const T height = log_mass(base + step, step - fraction);
    if (attempt == 0) {
      peak = height;
    } else if (2 * log(u.v[0]) <= height - peak) {
      return base + step;
    }
  }
  return base;
}

struct Poisson {
  template <typename T>
  T operator()(T rate, device ErrorSink* errors, long position, RandomSequence sequence) {
    if (!(rate >= 0)) report_error(errors, ErrorCode::AssertionFailed);
    if (!(rate > 0) || isinf(rate)) return rate;
    const Draws<T> draws{sequence, ulong(position)};
    if (rate < kLargeMean) return count_events(rate, draws, [](T wait) { return wait; });
    return ratio_of_uniforms(rate, rate, T(0), numeric_limits<T>::max(), draws,
                             [&](T count, T excess) { return log_poisson(count, excess, rate); });
  }
};

struct Binomial {
  template <typename T>
  T operator()(T trials, T probability, long position, RandomSequence sequence) {
    if (trials <= 0 || probability <= 0) return 0;
    if (probability >= 1) return trials;
    if (!isfinite(trials * probability)) return trials * probability;
    const T count = of_rarer(trials, min(probability, 1 - probability), Draws<T>{sequence, ulong(position)});
    return probability > T(0.5f) ? trials - count : count;
  }

  template <typename T>
  static T of_rarer(T trials, T p, Draws<T> draws) {
    const T mean = trials * p;
    if (mean < kLargeMean) {
      const T scale = -1 / log1p(-p);
      return count_events(trials, draws, [&](T wait) { return floor(wait * scale) + 1; });
    }
    // Successes and failures are two Poisson counts whose sum is given.
    return ratio_of_uniforms(
        mean, mean * (1 - p), floor(mean - floor(mean) + p), trials, draws, [&](T count, T excess) {
          return log_poisson(count, excess, mean) + log_poisson(trials - count, -excess, trials - mean);
        });
  }
};
