// Written by tools/fit_special_functions.py. Do not edit.
#pragma once

#include "kernels/functors/special/common.h"

constant constexpr float kBesselFarStart = 0x1p+2f;

// J0(x) = (1 + x^2 P(x^2 - 8))
inline float j0_polynomial(float x) {
  return horner(x, -0x1.0f8322p-39f, 0x1.94f294p-32f, -0x1.b7298cp-25f, 0x1.4822f2p-18f, -0x1.355ef8p-12f,
                0x1.42dc72p-7f, -0x1.3250fap-3f);
}
inline double j0_polynomial(double x) {
  return horner(x, 0x1.16f0e31ba3cdp-82L, -0x1.366e30a7ff0e4p-73L, 0x1.2198b3d97ed4bp-64L, -0x1.bdc0f6e2f4128p-56L,
                0x1.150f58ce708cep-47L, -0x1.0f13a4ac5bf54p-39L, 0x1.93fffdce33b43p-32L, -0x1.b729d160f0e98p-25L,
                0x1.48236b508607bp-18L, -0x1.355ef74636a57p-12L, 0x1.42dc723e41fbep-7L, -0x1.3250f9d9471adp-3L);
}

// Y0(x) = 2 / pi (log(x) J0(x)) + P(x^2 - 8)
inline float y0_polynomial(float x) {
  return horner(x, 0x1.bffbfp-39f, -0x1.37c584p-31f, 0x1.343dcap-24f, -0x1.9406d8p-18f, 0x1.340314p-12f,
                -0x1.9d62cap-8f, 0x1.a1331ap-8f, 0x1.1de48p-1f);
}
inline double y0_polynomial(double x) {
  return horner(x, 0x1.3026a7e86c819p-72L, -0x1.12a87d0d35c65p-63L, 0x1.9681749c063b5p-55L, -0x1.e2dff9443eda6p-47L,
                0x1.bf172601b35aap-39L, -0x1.36d3e48879ef2p-31L, 0x1.343e1fcd27e77p-24L, -0x1.9408055c4321bp-18L,
                0x1.3403132dcde11p-12L, -0x1.9d62c655f0455p-8L, 0x1.a1331a69b9ad2p-8L, 0x1.1de47f3d61dbbp-1L);
}

// J0(x) + i Y0(x) = (P(t) + i Q(t) / x) sqrt(2 / x) exp(i (x - 1 pi / 4)), t = 8 / x^2 - 1/4
inline float hankel0_p_polynomial(float x) {
  return horner(x, 0x1.80378p-13f, -0x1.223ac8p-12f, 0x1.68eb32p-11f, -0x1.2a2d98p-8f, 0x1.204212p-1f);
}
inline double hankel0_p_polynomial(double x) {
  return horner(x, 0x1.49a5fb6ecea29p+4L, -0x1.ae7562eac080bp+2L, -0x1.0b9e72690a609p+2L, 0x1.37679cc7255f1p+0L,
                0x1.ff2092514e72fp-2L, -0x1.2a297df8b3807p-3L, -0x1.2d160c7d5ce55p-6L, 0x1.4daae412c9094p-9L,
                0x1.ac13c4a5ca1f5p-9L, -0x1.796893119385ap-10L, 0x1.58f7714baf14p-11L, -0x1.a8a6fe283c15fp-12L,
                0x1.174c955a1b428p-12L, -0x1.8e2a32770ff8bp-13L, 0x1.3ff1615332c1p-13L, -0x1.2c9551b9e5b39p-13L,
                0x1.5d90598963acap-13L, -0x1.154c2624a3795p-12L, 0x1.6921bfcbd8d31p-11L, -0x1.2a30efaaab513p-8L,
                0x1.204210f5bc805p-1L);
}

// Its Q
inline float hankel0_q_polynomial(float x) {
  return horner(x, -0x1.23637ep-11f, 0x1.621cdep-11f, -0x1.39aa3cp-10f, 0x1.20695ep-8f, -0x1.1c0002p-4f);
}
inline double hankel0_q_polynomial(double x) {
  return horner(x, 0x1.16b5bc30b7074p+9L, -0x1.595014f1c8c62p+7L, -0x1.00454c628cbfcp+7L, 0x1.21077a2a95cc7p+5L,
                0x1.edb81a3f4d819p+3L, -0x1.0d8cbf1c178c7p+2L, -0x1.af086e6e15ba2p-1L, 0x1.74a08069d6014p-3L,
                0x1.09f8d8d46d1c3p-4L, -0x1.6062d08d72205p-6L, 0x1.69476bbf1b37p-8L, -0x1.b03a02a60b09cp-9L,
                0x1.06dcc066f9305p-9L, -0x1.3dd21b5644e86p-10L, 0x1.a2d01b36c7691p-11L, -0x1.32e0d070a8a17p-11L,
                0x1.00e833b522fcep-11L, -0x1.012aa4d0be51cp-11L, 0x1.4b783fbba6eddp-11L, -0x1.3a17028f8c684p-10L,
                0x1.207529285001p-8L, -0x1.1bffffe2e4f29p-4L);
}

// J1(x) = x (0.5 + x^2 P(x^2 - 8))
inline float j1_polynomial(float x) {
  return horner(x, -0x1.164d84p-43f, 0x1.dd76bap-36f, -0x1.312fccp-28f, 0x1.15c4eap-21f, -0x1.4f6972p-15f,
                0x1.e6622cp-10f, -0x1.6f1d4p-5f);
}
inline double j1_polynomial(double x) {
  return horner(x, -0x1.a2d85b4b8910dp-78L, 0x1.ab693d131bcbbp-69L, -0x1.6a9c37d9c5e6bp-60L, 0x1.f69f981141314p-52L,
                -0x1.15f2d35a84e42p-43L, 0x1.dc9ab6882b6acp-36L, -0x1.312fe856d1abdp-28L, 0x1.15c52177f5a2dp-21L,
                -0x1.4f69726975ae7p-15L, 0x1.e6622b6496425p-10L, -0x1.6f1d3f45d9e32p-5L);
}

// Y1(x) = 2 / pi (log(x) J1(x) - 1 / x) + x P(x^2 - 8)
inline float y1_polynomial(float x) {
  return horner(x, 0x1.d897bep-43f, -0x1.7d4b74p-35f, 0x1.c22a74p-28f, -0x1.6fd3d4p-21f, 0x1.79eb3ep-15f,
                -0x1.9cc7b6p-10f, 0x1.369dbp-6f, 0x1.51dd34p-4f);
}
inline double y1_polynomial(double x) {
  return horner(x, 0x1.a085fb49f46a9p-77L, -0x1.9c0dbf8388261p-68L, 0x1.514dc247b8b97p-59L, -0x1.c0736d0dc2db1p-51L,
                0x1.d7d9ec15026a1p-43L, -0x1.7c6b170a09e28p-35L, 0x1.c22abaa98d7b6p-28L, -0x1.6fd45fc637c6ep-21L,
                0x1.79eb3dc1c8d59p-15L, -0x1.9cc7b4993edeap-10L, 0x1.369daf19b82a4p-6L, 0x1.51dd34f6a80cp-4L);
}

// J1(x) + i Y1(x) = (P(t) + i Q(t) / x) sqrt(2 / x) exp(i (x - 3 pi / 4)), t = 8 / x^2 - 1/4
inline float hankel1_p_polynomial(float x) {
  return horner(x, -0x1.c24e9ep-13f, 0x1.61bf9cp-12f, -0x1.dd46cp-11f, 0x1.faab48p-8f, 0x1.21e30ep-1f);
}
inline double hankel1_p_polynomial(double x) {
  return horner(x, -0x1.5d62e102a2d87p+4L, 0x1.c8fdbf5517256p+2L, 0x1.1b1c25a2c4bd8p+2L, -0x1.49caa1988d5c8p+0L,
                -0x1.0ed45bd4bfc2cp-1L, 0x1.3cb9a1c072bc1p-3L, 0x1.3affccfb0fa4ep-6L, -0x1.52b43ba0dc70dp-9L,
                -0x1.cdead0111911bp-9L, 0x1.9a5cc1644aa6dp-10L, -0x1.7b21b3c165072p-11L, 0x1.d4d57563c2c7ep-12L,
                -0x1.363a7e2e8f94p-12L, 0x1.bdf92f77c7adp-13L, -0x1.6a4ffbfd3fbefp-13L, 0x1.599a86db0c8b4p-13L,
                -0x1.9b2dde7db8d2dp-13L, 0x1.52eaff6867bb6p-12L, -0x1.dd8449b8f74c8p-11L, 0x1.faaf1af035c49p-8L,
                0x1.21e30d4c47953p-1L);
}

// Its Q
inline float hankel1_q_polynomial(float x) {
  return horner(x, 0x1.501c12p-11f, -0x1.a4a53ap-11f, 0x1.89febp-10f, -0x1.9bd39ap-8f, 0x1.addb6p-3f);
}
inline double hankel1_q_polynomial(double x) {
  return horner(x, -0x1.26756da93bb1ap+9L, 0x1.6d59480b6f9f2p+7L, 0x1.0e67bc571cd62p+7L, -0x1.314f1d2cfce05p+5L,
                -0x1.04a593b30b234p+4L, 0x1.1d15814a06752p+2L, 0x1.c564234f50c0dp-1L, -0x1.87089a4917461p-3L,
                -0x1.1b6a05bb3b563p-4L, 0x1.7a31e05ca91dep-6L, -0x1.8b9bc78cca832p-8L, 0x1.d97a4f31e297bp-9L,
                -0x1.209f885aba889p-9L, 0x1.5f10f0c304e1p-10L, -0x1.d2044f58cf20ap-11L, 0x1.58a5aa5dad32cp-11L,
                -0x1.242a6a34653ecp-11L, 0x1.29caa96c13047p-11L, -0x1.8af70fd4052abp-11L, 0x1.8a785eb3cd05dp-10L,
                -0x1.9be0f608ddb4cp-8L, 0x1.addb5e3b5bd91p-3L);
}
