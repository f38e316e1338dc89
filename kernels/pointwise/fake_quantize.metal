// Fake quantization: values are rounded to a grid of integer levels, and stay floats. Scales are always float.

#include "kernels/common/elementwise.h"

// The level before clamping. An integer zero point is added after the rounding, and any other before.
template <typename T, typename Zero>
T level_of(T x, float scale, Zero zero) {
  const T scaled = x * T(1 / scale);
  return kIsFloat<Zero> ? rint(scaled + T(zero)) : rint(scaled) + T(zero);
}

// The second result says whether the level was in range, and so whether a gradient passes. NaN takes the lowest.
struct FakeQuantize {
  template <typename T, typename Scale, typename Zero>
  Pair<T, bool> operator()(T x, Scale scale, Zero zero, T low, T high) {
    const T level = level_of(x, float(scale), zero);
    return {(fmin(fmax(level, low), high) - T(zero)) * T(float(scale)), level >= low && level <= high};
  }

  template <typename T, typename Scale, typename Zero, typename Flag>
  Pair<T, bool> operator()(T x, Scale scale, Zero zero, Flag enabled, T low, T high) {
    return enabled != 0 ? FakeQuantize()(x, scale, zero, low, high) : Pair<T, bool>{x, true};
  }
};

// Here the zero point is a whole number, held in a float.
struct InputGradient {
  float operator()(float x, float grad, float scale, float zero, float low, float high) {
    const float level = level_of(x, scale, 0) + zero;
    return grad * float(level >= low && level <= high);
  }
};

// An element's share of the gradients of the scale and the zero point.
struct GridGradients {
  Pair<float, float> operator()(float x, float grad, float scale, float zero, float low, float high, float factor) {
    const float steps = level_of(x, scale, 0), level = steps + zero;
    if (level < low || level > high)
      return {grad * ((level < low ? low : high) - zero) * factor, -grad * scale * factor};
    const float rounded = steps * scale;
    return {grad * (rounded - x) * (1 / scale) * factor, 0};
  }
};

// An infinite average has seen nothing yet.
struct ObserveRange {
  template <typename T, typename Flag>
  Pair<T, T> operator()(T low, T high, T seen_low, T seen_high, Flag enabled, T weight) {
    if (enabled == 0) return {low, high};
    return {isinf(low) ? seen_low : low + weight * (seen_low - low),
            isinf(high) ? seen_high : high + weight * (seen_high - high)};
  }
};

// The scale and zero point that cover the range from `least` to `most`, and have 0 on a level.
template <bool Symmetric>
struct ChooseGrid {
  template <typename Zero, typename Flag>
  Pair<float, Zero> operator()(float least, float most, float old_scale, Zero old_zero, Flag enabled, int low,
                               int high) {
    if (enabled == 0) return {old_scale, old_zero};
    const long steps = long(high) - low;
    const bool is_centred = Symmetric && least < 0 && most > 0;
    least = fmin(least, 0.0f);
    most = fmax(most, 0.0f);
    float scale = (most - least) / float(steps);
    if (is_centred) {
      const float above = float(steps / 2), below = above + 1;
      scale = fmax(-least / below, most / above) * ((above + below) / float(steps));
    }
    if (scale == 0 || isinf(1 / scale)) scale = 0.1f;

    // From the end whose sum has the smaller terms.
    const bool from_low = abs(float(low)) - least / scale < abs(float(high)) + most / scale;
    const float zero =
        is_centred ? float(long(low) + high) / 2 : (from_low ? low - least / scale : high - most / scale);
    return {scale, Zero(clamp(long(rint(fmin(fmax(zero, -0x1p31f), 0x1p31f))), long(low), long(high)))};
  }
};
