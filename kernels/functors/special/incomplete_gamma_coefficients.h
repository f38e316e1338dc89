// Written by tools/fit_special_functions.py. Do not edit.
#pragma once

#include "kernels/functors/special/common.h"

// eta / m = 1 + eta (c[0] + eta (c[1] + ...)), where m - log(1 + m) = eta^2 / 2
template <typename T>
constexpr T kUniformExpansion[] = {
    -0x1.5555555555555p-2L,  0x1.5555555555555p-4L,   -0x1.e573ac901e574p-7L,  0x1.2f684bda12f68p-10L,
    0x1.71de3a556c734p-12L,  -0x1.76e06fec7273bp-13L, 0x1.48c5892f7cd83p-15L,  -0x1.255370652afc1p-19L,
    -0x1.f1b22f594c6b5p-20L, 0x1.bd6d21e4b4109p-21L,  -0x1.7b5f9a2d0465cp-23L, 0x1.ccf5ceb7f0d9fp-28L,
    0x1.6097d55c37c1cp-27L,  -0x1.2d2197c7a2faap-28L, 0x1.f6e66d24d5c8ap-31L,  -0x1.c0d9b6edf2b0bp-36L,
    -0x1.0070a87340428p-34L, 0x1.ac9475c463659p-36L,  -0x1.61ca701fd754ap-38L, 0x1.ef98008f5eec2p-44L,
    0x1.7ba0759769d7cp-42L,  -0x1.3989bebb193cp-43L,  0x1.0104fc4369a3cp-45L,  -0x1.283fe7950ad7bp-51L,
    -0x1.1ca914d71a27cp-49L, 0x1.d2e7d5ca48b9p-51L,   -0x1.7cfbcf3db9bfcp-53L, 0x1.75713641cd216p-59L,
    0x1.af2c06678a063p-57L,  -0x1.5ff773ccd8f52p-58L};

// 2 atanh(x) = 2x + x z P(z), z = x^2
inline float atanh_rest_polynomial(float x) {
  return horner(x, 0x1.dbef8ep-3f, 0x1.bc7bep-3f, 0x1.24c9bep-2f, 0x1.9998d2p-2f, 0x1.555556p-1f);
}
inline double atanh_rest_polynomial(double x) {
  return horner(x, 0x1.4b47d0848d30cp-3L, 0x1.683cdca2a27cep-4L, 0x1.eb9d2c9df957ep-4L, 0x1.10abbe149f39fp-3L,
                0x1.3b18be9653a85p-3L, 0x1.745cf03af86e5p-3L, 0x1.c71c7273cd4dcp-3L, 0x1.24924923d0cb1p-2L,
                0x1.999999999a418p-2L, 0x1.5555555555555p-1L);
}
