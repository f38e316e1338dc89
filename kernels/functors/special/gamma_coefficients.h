// Written by tools/fit_special_functions.py. Do not edit.
#pragma once

#include "kernels/functors/special/common.h"

constant constexpr float kAsymptoticStart = 0x1p+3f;

inline float minus_digamma_root(float x) {
  return x - 0x1.762d86p+0f - 0x1.ab5f2p-27f;
}
inline double minus_digamma_root(double x) {
  return x - 0x1.762d86356be3fp+0L - 0x1.b86a722197829p-54L;
}

// lgamma(2 + x) = x P(x)
inline float lgamma_polynomial(float x) {
  return horner(x, -0x1.1af506p-12f, 0x1.2ac01ep-11f, -0x1.34c3b6p-10f, 0x1.795d1ep-9f, -0x1.e42476p-8f, 0x1.51357ep-6f,
                -0x1.13dfecp-4f, 0x1.4a34ccp-2f, 0x1.b0ee6p-2f);
}
inline double lgamma_polynomial(double x) {
  return horner(x, 0x1.3fabbae260854p-22L, -0x1.37b6158cbf39bp-21L, 0x1.e3201492b398cp-21L, -0x1.090ead3a415efp-19L,
                0x1.26d82fe81bec5p-18L, -0x1.3d4b158a1f207p-17L, 0x1.57fe0c0a88e99p-16L, -0x1.78d910fd3c523p-15L,
                0x1.a128278db1956p-14L, -0x1.d3fd69d8392c6p-13L, 0x1.0b36ae818adc7p-11L, -0x1.38ac5bfe5b5b6p-10L,
                0x1.7add6eb02232fp-9L, -0x1.e404fc21d6108p-8L, 0x1.51322ac7d6f95p-6L, -0x1.13e001a55755ep-4L,
                0x1.4a34cc4a60fa8p-2L, 0x1.b0ee6072093cep-2L);
}

// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(z) / x, z = 1 / x^2
inline float lgamma_far_polynomial(float x) {
  return horner(x, -0x1.6a7b6ep-9f, 0x1.55554ep-4f);
}
inline double lgamma_far_polynomial(double x) {
  return horner(x, -0x1.b162e27ea5771p-10L, 0x1.b6fda079b8859p-11L, -0x1.380ec92c57192p-11L, 0x1.a019fd44d22cp-11L,
                -0x1.6c16c16bb84c1p-9L, 0x1.5555555555553p-4L);
}

// digamma(x) = (x - root) P(x - 3/2)
inline float digamma_polynomial(float x) {
  return horner(x, 0x1.6c59acp-7f, -0x1.0c7012p-6f, 0x1.1633c4p-6f, -0x1.a66546p-6f, 0x1.4ee256p-5f, -0x1.fc5f22p-5f,
                0x1.850becp-4f, -0x1.2febb4p-3f, 0x1.eca19cp-3f, -0x1.b1cb68p-2f, 0x1.e6f0ccp-1f);
}
inline double digamma_polynomial(double x) {
  return horner(x, -0x1.724dff74a56adp-13L, 0x1.107a512cefa92p-12L, -0x1.3432ecf94aa69p-13L, 0x1.dc18c08fb05afp-13L,
                -0x1.fc49943ea8c2p-12L, 0x1.7b4a6477d57dfp-11L, -0x1.0fcd0f8b5e85p-10L, 0x1.980d90ee4ff88p-10L,
                -0x1.336b498853b5ap-9L, 0x1.cd3e7544dbbf1p-9L, -0x1.5a06cc100ec31p-8L, 0x1.03c0069f620b1p-7L,
                -0x1.8635627fab0b2p-7L, 0x1.256475f182081p-6L, -0x1.b9f8b124835dfp-6L, 0x1.4de9aa059922bp-5L,
                -0x1.fb44202a079f6p-5L, 0x1.8512e5905da92p-4L, -0x1.2feeeb98a7a2cp-3L, 0x1.eca189b8e6d99p-3L,
                -0x1.b1cb63005ee98p-2L, 0x1.e6f0cbb873617p-1L);
}

// digamma(x) = log(x) - 1 / (2x) - z P(z), z = 1 / x^2
inline float digamma_far_polynomial(float x) {
  return horner(x, -0x1.0f113ep-7f, 0x1.555536p-4f);
}
inline double digamma_far_polynomial(double x) {
  return horner(x, -0x1.22545a5d96435p-6L, 0x1.eccb5eb999baep-8L, -0x1.11099d9b18143p-8L, 0x1.04103a270be51p-8L,
                -0x1.1111110fe7f69p-7L, 0x1.5555555555535p-4L);
}
