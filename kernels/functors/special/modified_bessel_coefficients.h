// Written by tools/fit_special_functions.py. Do not edit.
#pragma once

#include "kernels/functors/special/common.h"

constant constexpr float kBesselIFarStart = 0x1p+3f;

// I0(x) = (1 + z P(z)), z = x^2
inline float i0_polynomial(float x) {
  return horner(x, 0x1.49238p-63f, 0x1.5cb1eap-56f, 0x1.6ed9fap-47f, 0x1.4ce9dep-39f, 0x1.037f32p-31f, 0x1.2330eap-24f,
                0x1.c71fa2p-18f, 0x1.c71c32p-12f, 0x1.000002p-6f, 0x1p-2f);
}
inline double i0_polynomial(double x) {
  return horner(x, 0x1.20783cc5304f6p-110L, 0x1.0d5cd77a84c99p-101L, 0x1.f3d36628f8935p-92L, 0x1.408491335af55p-82L,
                0x1.69ead9320fd8fp-73L, 0x1.55fed8c30a4bbp-64L, 0x1.0b315bb2882f8p-55L, 0x1.522a406ed64fep-47L,
                0x1.522a442cf8faep-39L, 0x1.02e85c065561ep-31L, 0x1.23456789cb17cp-24L, 0x1.c71c71c71a692p-18L,
                0x1.c71c71c71c838p-12L, 0x1.ffffffffffff8p-7L, 0x1p-2L);
}

// I0(x) = exp(x) P(8 / x - 1/2) / sqrt(x)
inline float i0_far_polynomial(float x) {
  return horner(x, 0x1.856928p-17f, 0x1.b8007ep-16f, 0x1.74dcap-14f, 0x1.1d8a36p-11f, 0x1.b8798ap-8f, 0x1.9bd428p-2f);
}
inline double i0_far_polynomial(double x) {
  return horner(x, 0x1.9be1812d983fep-12L, 0x1.3f3dd076041e7p-14L, -0x1.6cab377ea12b8p-11L, -0x1.343c3031962cep-13L,
                0x1.2df0453a2240bp-11L, 0x1.2fc164fcce402p-13L, -0x1.3a6dfcb29fb59p-12L, -0x1.aed1e7c4ecab9p-14L,
                0x1.c2cf2e6a8678ep-14L, 0x1.f81fb9f3d2aa8p-15L, -0x1.5a374e806728ep-16L, -0x1.c9e190e66a1fp-16L,
                -0x1.d6aed4e999c8cp-18L, 0x1.02e0e515d72f9p-18L, 0x1.7281608082bb2p-18L, 0x1.51d526e7c305dp-18L,
                0x1.7d0d0cb6d579cp-18L, 0x1.3f4995f2e66bep-17L, 0x1.8e513c2fbb4d7p-16L, 0x1.75e5ee7714cb2p-14L,
                0x1.1daa72b5cffap-11L, 0x1.b87969bb93a86p-8L, 0x1.9bd428ad249a5p-2L);
}

// K0(x) = -log(x) I0(x) + P(x^2)
inline float k0_polynomial(float x) {
  return horner(x, 0x1.0122e4p-16f, 0x1.bb605ap-11f, 0x1.9dae3cp-6f, 0x1.1dadaep-2f, 0x1.dadb02p-4f);
}
inline double k0_polynomial(double x) {
  return horner(x, 0x1.d18d9ed13d0b1p-38L, 0x1.4c1f240dddcafp-30L, 0x1.5d6b288467837p-23L, 0x1.f474766fbb30ep-17L,
                0x1.bb90e85e13c4cp-11L, 0x1.9dadb01453f6ep-6L, 0x1.1dadb014541edp-2L, 0x1.dadb014541eb2p-4L);
}

// K0(x) = exp(-x) r P(r - 1/2), r = 1 / sqrt(x)
inline float k0_far_polynomial(float x) {
  return horner(x, 0x1.da80a2p-7f, -0x1.0bc1e2p-7f, -0x1.f8db9ep-7f, 0x1.a77db6p-6f, -0x1.fb75dep-7f, -0x1.2ac826p-6f,
                0x1.0fc262p-4f, -0x1.364b7p-4f, -0x1.fd132ap-4f, 0x1.37f5dcp+0f);
}
inline double k0_far_polynomial(double x) {
  return horner(x, 0x1.1c22fea4630e5p-4L, -0x1.12f196e7496c2p-4L, -0x1.36cf13f93b5dp-4L, 0x1.b86839cbeb841p-4L,
                -0x1.333904003d4ffp-9L, -0x1.6eb8b223a5f49p-5L, 0x1.8e615438935abp-6L, -0x1.a5a2819249048p-7L,
                0x1.3dcbc9073e48ap-7L, 0x1.30c1cbfbfac58p-10L, -0x1.91c2a5fddcdc1p-7L, 0x1.00df35be90887p-6L,
                -0x1.65fce9e0147d5p-7L, 0x1.dc95423330253p-11L, 0x1.3a42365e9b023p-7L, -0x1.f0b9fc9686309p-7L,
                0x1.89b93787075a3p-7L, -0x1.ae47f6639c4a3p-13L, -0x1.f07c857d7d0bap-7L, 0x1.8d6c167f5a2f6p-6L,
                -0x1.fbb95a54c04a8p-7L, -0x1.2894d427308ebp-6L, 0x1.0fc234a425fb3p-4L, -0x1.364facf4ee916p-4L,
                -0x1.fd1328181db67p-4L, 0x1.37f5dd35f91a9p+0L);
}

// I1(x) = x (0.5 + z P(z)), z = x^2
inline float i1_polynomial(float x) {
  return horner(x, 0x1.99502p-59f, 0x1.8e9776p-52f, 0x1.6d0fe4p-43f, 0x1.23d02cp-35f, 0x1.8514fcp-28f, 0x1.6c0492p-21f,
                0x1.c71e3cp-15f, 0x1.555544p-9f, 0x1p-4f);
}
inline double i1_polynomial(double x) {
  return horner(x, 0x1.18cbb1218b226p-115L, 0x1.263a0e2f913b4p-106L, 0x1.1c3913e8bba87p-96L, 0x1.8ad0a1bd72b7cp-87L,
                0x1.e2813142e930bp-78L, 0x1.f1741e72771cfp-69L, 0x1.ab82105b9802fp-60L, 0x1.2c97573b27191p-51L,
                0x1.522a440f78adep-43L, 0x1.27e4fb767f765p-35L, 0x1.845c8a0cf3768p-28L, 0x1.6c16c16c1649bp-21L,
                0x1.c71c71c71c75ep-15L, 0x1.5555555555554p-9L, 0x1p-4L);
}

// I1(x) = exp(x) P(8 / x - 1/2) / sqrt(x)
inline float i1_far_polynomial(float x) {
  return horner(x, -0x1.c4153ap-17f, -0x1.0dbfd2p-15f, -0x1.f77314p-14f, -0x1.cba0f8p-11f, -0x1.3f796ap-6f,
                0x1.8ebe78p-2f);
}
inline double i1_far_polynomial(double x) {
  return horner(x, -0x1.acea3b2532252p-12L, -0x1.2806c9c77333bp-14L, 0x1.7c45609d3fdbbp-11L, 0x1.219eade6f6253p-13L,
                -0x1.3bb2a62cd1573p-11L, -0x1.23387a0da1fb1p-13L, 0x1.4a94ecae55867p-12L, 0x1.a8422bea1b488p-14L,
                -0x1.dfed01884491fp-14L, -0x1.ff93ffdcd90fdp-15L, 0x1.805f9b8194523p-16L, 0x1.df9cb68b531c8p-16L,
                0x1.d60cff70f4ceap-18L, -0x1.20eff28d4a481p-18L, -0x1.91e151ca6bf6p-18L, -0x1.728031a19cd4fp-18L,
                -0x1.ad8b35adc406dp-18L, -0x1.76136f2224d58p-17L, -0x1.ec8e123ea3305p-16L, -0x1.f89c230b1cff7p-14L,
                -0x1.cbc54df1d5adep-11L, -0x1.3f796198ee5f2p-6L, 0x1.8ebe783a8403p-2L);
}

// K1(x) = 1 / x + log(x) I1(x) + x P(x^2)
inline float k1_polynomial(float x) {
  return horner(x, -0x1.ac153p-20f, -0x1.d7e144p-14f, -0x1.303b16p-8f, -0x1.5dadbp-4f, -0x1.3b5b6p-2f);
}
inline double k1_polynomial(double x) {
  return horner(x, -0x1.db68a108d714bp-42L, -0x1.86258b263d5c4p-34L, -0x1.e212b2dc0eadfp-27L, -0x1.a2918212c418cp-20L,
                -0x1.d802af7a6fc0cp-14L, -0x1.303ae729ff27ep-8L, -0x1.5dadb014541ecp-4L, -0x1.3b5b6028a83d6p-2L);
}

// K1(x) = exp(-x) r P(r - 1/2), r = 1 / sqrt(x)
inline float k1_far_polynomial(float x) {
  return horner(x, -0x1.3a1ed4p-6f, 0x1.b10f1ep-7f, 0x1.252cf4p-6f, -0x1.352b3cp-5f, 0x1.05eccep-5f, 0x1.102f2p-6f,
                -0x1.0c644ap-3f, 0x1.4c1c46p-2f, 0x1.a7521p-2f, 0x1.5cf786p+0f);
}
inline double k1_far_polynomial(double x) {
  return horner(x, -0x1.30e344e885f7p-4L, 0x1.36e4a7287d379p-4L, 0x1.3aaa7473f3089p-4L, -0x1.e5aa3aa86026bp-4L,
                0x1.3763f52a652cbp-7L, 0x1.7695034faf881p-5L, -0x1.c93f75a51407fp-6L, 0x1.0b2ca14dd60c4p-6L,
                -0x1.a1b6e69b200ebp-7L, 0x1.c47272c93e37cp-12L, 0x1.acb6a08567d8ap-7L, -0x1.3039baef15f09p-6L,
                0x1.d8f965031c7e1p-7L, -0x1.9c89ac63a5cbp-9L, -0x1.4d1bb4e694e9ap-7L, 0x1.35506a2f163f4p-6L,
                -0x1.1c2bd91b64362p-6L, 0x1.e398ca7930f34p-9L, 0x1.24eea78f4760fp-6L, -0x1.25d633111e106p-5L,
                0x1.05bd9fbe78db5p-5L, 0x1.0d9e9252332ebp-6L, -0x1.0c636c6987debp-3L, 0x1.4c1d7f494a807p-2L,
                0x1.a7520dfb3f9aap-2L, 0x1.5cf785b4a0203p+0L);
}
