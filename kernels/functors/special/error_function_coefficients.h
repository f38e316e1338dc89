// Written by tools/fit_special_functions.py. Do not edit.
#pragma once

#include "kernels/functors/special/common.h"

constant constexpr float kErfinvTailStart = 0x1.fe4p-1f;

// erfinv(x) = x P(w - 5/2), w = -log(1 - x^2)
inline float erfinv_polynomial(float x) {
  return horner(x, -0x1.2f27b8p-27f, 0x1.8e4ae6p-26f, 0x1.f4f5f4p-22f, -0x1.d0af64p-19f, -0x1.4d2fa4p-18f,
                0x1.c9e5d6p-13f, -0x1.4865f2p-10f, -0x1.11c4e4p-8f, 0x1.f91e8ap-3f, 0x1.805c5ep+0f);
}
inline double erfinv_polynomial(double x) {
  return horner(x, 0x1.0216b34930abdp-62L, 0x1.7ac9bb192c67cp-59L, -0x1.05e980d814a36p-55L, -0x1.d7835092640dep-54L,
                0x1.1479fe81877ap-49L, -0x1.c845bdb69a7e9p-49L, -0x1.579a12502d8ep-44L, 0x1.2e5c38ac71d33p-41L,
                0x1.00ced76402c06p-40L, -0x1.11a0248c4923ep-35L, 0x1.0703663b3e159p-33L, 0x1.f2cd143476fefp-31L,
                -0x1.752fd00d36127p-27L, 0x1.ccff55c34f43dp-27L, 0x1.01037e09b6ad9p-21L, -0x1.ca9227b39874dp-19L,
                -0x1.4f47fe6f5f1a7p-18L, 0x1.c9b437ed06104p-13L, -0x1.4863cdfb62784p-10L, -0x1.11c3c302dfb71p-8L,
                0x1.f91e8993f0d17p-3L, 0x1.805c5cfcedef5p+0L);
}

// erfinv(x) = x P(sqrt(w) - 4)
inline float erfinv_tail_polynomial(float x) {
  return horner(x, 0x1.10dd4ep-13f, 0x1.be765cp-11f, 0x1.0cbb4p-9f, 0x1.80961ap-9f, 0x1.27c46ep-9f, 0x1.887754p-10f,
                -0x1.180b6p-11f, 0x1.572a4ap-10f, 0x1.026e58p+0f, 0x1.eb7e0ap+1f);
}
inline double erfinv_tail_polynomial(double x) {
  return horner(x, -0x1.d246bd07f026dp-52L, 0x1.65e5cb9a0aae8p-50L, 0x1.bdc422ae29591p-47L, -0x1.d61988c960725p-45L,
                -0x1.9f22d5698d6e8p-44L, 0x1.7fa2c25ae4fffp-41L, -0x1.5d0365f4bd9c6p-42L, -0x1.832033dd717c2p-39L,
                0x1.a2457a583cd92p-39L, -0x1.23713d7b4c627p-39L, 0x1.8761ac3c62ad8p-35L, -0x1.1093d27014401p-33L,
                -0x1.0915ae1d855ddp-33L, 0x1.b0017d670bcf2p-30L, -0x1.4577bd6734bbp-28L, 0x1.74d8ecbe5607dp-28L,
                0x1.0264e692aac69p-26L, -0x1.91ce7dc08e948p-24L, 0x1.00a8b458ea174p-22L, -0x1.27226bf262511p-22L,
                -0x1.be6bd366cf1a7p-22L, 0x1.94a5be402333ep-19L, -0x1.29f36d9d18ff6p-17L, 0x1.3943fffb0718p-16L,
                -0x1.110ad5bd4f91ap-15L, 0x1.d3090b938bf66p-15L, -0x1.ee5c5b1e2ffffp-14L, 0x1.508bb6afafa31p-12L,
                -0x1.c79a1b1154336p-11L, 0x1.4a42eb3d8ec29p-10L, 0x1.026e265c38c3cp+0L, 0x1.eb7e0914cbf1ap+1L);
}

constant constexpr float kNdtriFarStart = 0x1.ep+3f;

// |ndtri(p)| = sqrt(w) P(log(w) - 9/2), w = -log(4p (1 - p))
inline float ndtri_far_polynomial(float x) {
  return horner(x, 0x1.8eed72p-23f, -0x1.d889f6p-20f, 0x1.18c218p-17f, -0x1.551374p-16f, -0x1.c026a4p-15f,
                0x1.be56ep-11f, -0x1.264b26p-8f, 0x1.a5d17ap-7f, 0x1.65be82p+0f);
}
inline double ndtri_far_polynomial(double x) {
  return horner(x, 0x1.56014d0876222p-54L, -0x1.2fed4c1734543p-51L, -0x1.87bf10e8a7f65p-52L, 0x1.7f595557a5bb5p-47L,
                -0x1.fdd7c771292d6p-47L, -0x1.7b945f73551e5p-44L, 0x1.c1f1c7685de84p-43L, 0x1.6c091aa0e36d1p-42L,
                -0x1.5367825300238p-40L, -0x1.3e07c10286df9p-41L, 0x1.304d8bdd542f6p-38L, -0x1.f87fee91dbc75p-43L,
                -0x1.6a07b77fabe89p-37L, 0x1.f00b36d950095p-39L, 0x1.2b0a8d7874394p-36L, -0x1.2fdbf1a2f3b2p-37L,
                -0x1.6b3b3ca780a9dp-36L, 0x1.9efcd1d3f7807p-37L, 0x1.8569b2b8f8d32p-35L, -0x1.02c8b71a83f22p-32L,
                0x1.2feed37981421p-30L, -0x1.6dc683d0feed6p-29L, -0x1.dfd35499fd85bp-27L, 0x1.ebab3016fb06ep-23L,
                -0x1.c849c59df8f76p-20L, 0x1.12e3919c1f59ap-17L, -0x1.571b959257adep-16L, -0x1.bddc99ffaea8ap-15L,
                0x1.be6550cea5af9p-11L, -0x1.264d9aef00ffbp-8L, 0x1.a5d13a763c5bap-7L, 0x1.65be829e0ce19p+0L);
}

// erfcx(x) = P((x - 4) / (x + 4)) / (x + 1/2)
inline float erfcx_polynomial(float x) {
  return horner(x, 0x1.df0618p-15f, -0x1.04813ap-13f, -0x1.73ca32p-12f, 0x1.4d1256p-9f, -0x1.09eb32p-7f, 0x1.30413p-6f,
                -0x1.0fa48ep-5f, 0x1.7ff5bap-5f, -0x1.9ddd1cp-5f, 0x1.16ec04p-5f, 0x1.f7f6dap-8f, -0x1.1df1aap-4f,
                0x1.3ba592p-1f);
}
inline double erfcx_polynomial(double x) {
  return horner(x, 0x1.ffeb28f8a7c3p-32L, 0x1.b09c53938c643p-31L, -0x1.a83c2ea8364c9p-28L, -0x1.1943d94f86a0bp-27L,
                0x1.c8b87aa039fb6p-25L, 0x1.3199f76ac5e29p-25L, -0x1.b8d249727cce8p-22L, 0x1.3ffd566b4c798p-23L,
                0x1.7ef6b7a31e6a9p-19L, -0x1.78a6e4120d43dp-18L, -0x1.995385e20c3b6p-17L, 0x1.3be128d9104c4p-14L,
                -0x1.a1df5db3b79f4p-14L, -0x1.8d4aaa511de6ap-12L, 0x1.49c672e0029c2p-9L, -0x1.0962386e0ee02p-7L,
                0x1.3079edf51fc68p-6L, -0x1.0fb06dfee117cp-5L, 0x1.7fee004e1e9dcp-5L, -0x1.9ddb23c3e0f9fp-5L,
                0x1.16ecefcfa4d42p-5L, 0x1.f7f5df66fc232p-8L, -0x1.1df1ad154a287p-4L, 0x1.3ba5916e9fd7fp-1L);
}
