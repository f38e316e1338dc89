// Conversions of the 8-bit floats, which kernels see as uchar.
#include "kernels/common/elementwise.h"

// `Largest` is the code of the largest finite value. `UnsignedZero` formats have their one NaN in place of -0.
template <int MantissaBits, int Bias, uint Largest, bool UnsignedZero>
struct Float8 {
  static constant constexpr int kDropped = 23 - MantissaBits;
  static constant constexpr uint kRebias = (127 - Bias) << 23;

  static float power_of_two(int exponent) { return as_type<float>(uint(127 + exponent) << 23); }

  static float decode(uint code) {
    const uint size = code & 0x7f;
    float value = as_type<float>((size << kDropped) + kRebias);
    if (size < 1 << MantissaBits) value = float(size) * power_of_two(1 - Bias - MantissaBits);
    if (size > Largest) value = size % (1 << MantissaBits) == 0 ? greatest<float>() : quiet_nan<float>();
    if (UnsignedZero && code == 0x80) return quiet_nan<float>();
    return as_type<float>(as_type<uint>(value) | (code & 0x80) << 24);
  }

  // To the nearest, and ties to even. Adding `shifter` rounds a subnormal to its last place.
  static uint encode(float x, uint overflow) {
    const uint bits = as_type<uint>(x) & 0x7fffffff;
    const float shifter = power_of_two(24 - Bias - MantissaBits);
    uint size = (bits - kRebias + (1 << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
    if (bits < kRebias + (1 << 23)) size = as_type<uint>(as_type<float>(bits) + shifter) - as_type<uint>(shifter);
    if (size > Largest) size = overflow;
    if (bits > 0x7f800000) size = UnsignedZero ? 0x80 : 0x7f;
    return UnsignedZero && size == 0 ? 0 : size | (as_type<uint>(x) >> 24 & 0x80);
  }
};

using E4M3 = Float8<3, 7, 0x7e, false>;
using E5M2 = Float8<2, 15, 0x7b, false>;
using E4M3UnsignedZero = Float8<3, 8, 0x7f, true>;
using E5M2UnsignedZero = Float8<2, 16, 0x7f, true>;

// A block's scale: a float's exponent alone.
struct E8M0 {
  static float decode(uint code) { return as_type<float>(code << 23 | (code == 0 || code == 255 ? 1 << 22 : 0)); }

  static uint encode(float x, uint /*overflow*/) {
    const uint bits = as_type<uint>(x) & 0x7fffffff;
    return bits <= 1 << 22 ? 0 : min((bits + (1 << 22)) >> 23, 255U);
  }
};

template <typename Format>
struct Decode {
  float operator()(uchar code) { return Format::decode(code); }
};

template <typename Format>
struct Encode {
  template <typename T>
  uchar operator()(T x, uint overflow) {
    return uchar(Format::encode(cast<float>(x), overflow));
  }
};
