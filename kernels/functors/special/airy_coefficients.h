// Written by tools/fit_special_functions.py. Do not edit.
#pragma once

#include "kernels/functors/special/common.h"

constant constexpr float kAiryFarStart = 0x1.8p+1f;

// Ai(x) = P(x + 1)
inline float airy_polynomial(float x) {
  return horner(x, -0x1.773006p-27f, 0x1.b37e8ep-24f, -0x1.20f0f4p-26f, -0x1.c4023cp-19f, 0x1.ea7c2ep-17f,
                0x1.3beff2p-16f, -0x1.7b90f6p-12f, 0x1.ec2af2p-11f, 0x1.2fa0fp-9f, -0x1.25e1dap-6f, 0x1.5fbbfep-6f,
                0x1.748beap-4f, -0x1.123508p-2f, -0x1.4cf12ap-7f, 0x1.12350ap-1f);
}
inline double airy_polynomial(double x) {
  return horner(x, 0x1.cb262de93f886p-58L, -0x1.53feea3b9dab2p-55L, -0x1.5c44039edb50bp-52L, 0x1.3ee4b224e374p-48L,
                -0x1.a8926788248f3p-47L, -0x1.895daed318247p-43L, 0x1.0256028230d7fp-39L, -0x1.adf943ff32b5fp-39L,
                -0x1.309f9b890bf68p-34L, 0x1.32ec48522d887p-31L, -0x1.9eb08de0a5f35p-32L, -0x1.4a21f906db268p-26L,
                0x1.ecf3ec3fbb149p-24L, 0x1.318c369ec2fd5p-25L, -0x1.d0a22d9784067p-19L, 0x1.e4a0beba489e5p-17L,
                0x1.4116876eaf45dp-16L, -0x1.7b39f6c400a2dp-12L, 0x1.ebe510ca31822p-11L, 0x1.2f95f0618397cp-9L,
                -0x1.25dff9df33e6cp-6L, 0x1.5fbcac2a2781ap-6L, 0x1.748bbc65f3f01p-4L, -0x1.1235093d83da5p-2L,
                -0x1.4cf103bcc6625p-7L, 0x1.1235093d83da5p-1L);
}

// Ai(x) = exp(-zeta) r P(r^3 - 1/2), r = x^(-1/4), zeta = 2/3 x^(3/2)
inline float airy_decay_polynomial(float x) {
  return horner(x, -0x1.738c1cp-8f, 0x1.218332p-8f, 0x1.a0339cp-9f, -0x1.abce5ep-8f, 0x1.5eeea2p-8f, -0x1.194f24p-10f,
                -0x1.8945d8p-8f, 0x1.a21854p-7f, -0x1.69972p-7f, -0x1.62354cp-6f, 0x1.1a77c2p-2f);
}
inline double airy_decay_polynomial(double x) {
  return horner(x, 0x1.ef1a4839b0d8ep-3L, -0x1.ac80c4538be09p-3L, -0x1.3792eb49cc26p-2L, 0x1.58ec6755e155p-2L,
                0x1.7565c13fb915ep-4L, -0x1.6e5310cc07656p-3L, 0x1.dab431963f001p-7L, 0x1.8617c74133db1p-6L,
                0x1.57d67e0cf5318p-7L, -0x1.efac4987bafep-8L, -0x1.139635519d657p-7L, 0x1.8c5c61597895dp-7L,
                -0x1.216e6ebdffb8bp-7L, 0x1.00aa923ed2a72p-8L, 0x1.3e93bf518e4f5p-10L, -0x1.47841be8988fp-8L,
                0x1.943d6934f13aep-8L, -0x1.28cbd62ebe203p-8L, 0x1.db80a791106fcp-11L, 0x1.9b7676b3b7543p-9L,
                -0x1.7939321787c3ap-8L, 0x1.5df6684ab70d9p-8L, -0x1.2d8e7f6fc8761p-10L, -0x1.892b92ce51ed3p-8L,
                0x1.a233715fbee6fp-7L, -0x1.69977e9a1698p-7L, -0x1.62357480a22a3p-6L, 0x1.1a77c11f387ap-2L);
}

// Ai(-x) = Re((P(t) + i Q(t) / zeta) sqrt(2) r exp(i (zeta - pi / 4))), t = 6 / zeta^2 - 1/4
inline float airy_p_polynomial(float x) {
  return horner(x, -0x1.57cdfap-13f, 0x1.4350cp-13f, -0x1.84bcf2p-13f, 0x1.ab56cp-12f, -0x1.22a128p-9f, 0x1.97eb6p-2f);
}
inline double airy_p_polynomial(double x) {
  return horner(x, 0x1.b0849f205c49ep+9L, -0x1.f96d89d0a1914p+7L, -0x1.bbca43f15ea8p+7L, 0x1.decd5ab36a332p+5L,
                0x1.bcb49e69e6abep+4L, -0x1.c9541dd5ab6dp+2L, -0x1.d46260321ac6ep+0L, 0x1.a89900352f13bp-2L,
                0x1.a30c4698af254p-4L, -0x1.b1a839b6bc193p-6L, 0x1.6f24e6d7a40d5p-10L, -0x1.7a41b4f5bfeeap-10L,
                0x1.14ab1ec696478p-10L, -0x1.2affb48cfeab6p-11L, 0x1.5fb098be81989p-12L, -0x1.ca977c79882b9p-13L,
                0x1.4d5571a89dce8p-13L, -0x1.17a6f484ffed9p-13L, 0x1.1df0d6542a0ebp-13L, -0x1.86e96152a3833p-13L,
                0x1.abcdc804c7d25p-12L, -0x1.22a0df02bccc3p-9L, 0x1.97eb5f88a26e4p-2L);
}

// Its Q
inline float airy_q_polynomial(float x) {
  return horner(x, 0x1.22f6e8p-11f, -0x1.d43c3ep-12f, 0x1.b93ca8p-12f, -0x1.64f478p-11f, 0x1.0ee658p-9f,
                -0x1.bc997cp-6f);
}
inline double airy_q_polynomial(double x) {
  return horner(x, -0x1.6c373229d426ep+16L, 0x1.8fd453c2ac48p+14L, 0x1.b29de5edd11a4p+14L, -0x1.bf82a9769f495p+12L,
                -0x1.e3d483eeae631p+11L, 0x1.d85c2e31b28afp+9L, 0x1.333f0e5c0656cp+8L, -0x1.161345bb0ea72p+6L,
                -0x1.097c57ff2974fp+4L, 0x1.d08a7a96ccd04p+1L, 0x1.d270208e93c12p-2L, -0x1.064494e411c4ep-4L,
                -0x1.0d4ebb8b6daa5p-5L, 0x1.8504d65309d22p-7L, -0x1.2f233775371e6p-8L, 0x1.490bebd78f643p-9L,
                -0x1.75dc012d86051p-10L, 0x1.c391b62397be7p-11L, -0x1.2bf49ed79740bp-11L, 0x1.c262634e5faabp-12L,
                -0x1.8e8ceef7dacccp-12L, 0x1.bdc02bfdff3f6p-12L, -0x1.65d4f0ddb6775p-11L, 0x1.0ee5297ce3126p-9L,
                -0x1.bc99759d9ae17p-6L);
}
