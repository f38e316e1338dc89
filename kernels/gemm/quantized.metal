// Products with weights of 8 or 4 bits. A weight is its `level` times a scale, plus a zero point if there are any.
#include "kernels/common/numeric.h"
#include "kernels/common/team.h"
#include "kernels/gemm/quantized_params.h"

struct Affine {
  float scale;
  float zero;
};

// Exact, by way of the bits of 2^23: conversion instructions have a fraction of the throughput of additions.
inline float centered(uint digits, float center) {
  return as_type<float>(0x4B000000u | digits) - (8388608.0f + center);
}

// Signed bytes, with a scale for each row.
struct Int8 {
  static constexpr uint kPerWord = 4;
  static constexpr bool kHasZeros = false;

  static float level(uint word, uint i) { return centered(((word ^ 0x80808080u) >> (8 * i)) & 255, 128); }

  template <typename S>
  static Affine affine(device const S* scales, uint row, uint, constant QuantizedParams&) {
    return {cast<float>(scales[row]), 0};
  }
};

// The high half of each byte comes first. Scales and zero points are [groups, n, 2].
struct Int4 {
  static constexpr uint kPerWord = 8;
  static constexpr bool kHasZeros = true;

  static float level(uint word, uint i) { return centered((word >> (4 * (i ^ 1))) & 15, 8); }

  template <typename S>
  static Affine affine(device const S* scales, uint row, uint k, constant QuantizedParams& params) {
    const auto pair = load_pack<2>(scales + (ulong(k >> params.group_shift) * params.n + row) * 2);
    return {cast<float>(pair.v[0]), cast<float>(pair.v[1])};
  }
};

template <uint Rows>
struct Block {
  float at[Rows][kQuantizedColumns];

  Block operator+(Block other) const {
#pragma unroll
    for (uint i = 0; i < Rows; ++i) {
#pragma unroll
      for (uint j = 0; j < kQuantizedColumns; ++j) other.at[i][j] += at[i][j];
    }
    return other;
  }
};

// For few rows. A thread reads 16 bytes from each of several rows of weights, which share the loads of `x`.
template <typename Format, typename X, typename S, uint Rows>
kernel void quantized_product(device const X* x, device const uint* weights, device const S* scales, device X* out,
                              constant QuantizedParams& params, uint3 group [[threadgroup_position_in_grid]],
                              uint tid [[thread_index_in_threadgroup]]) {
  constexpr uint kWords = 4;
  constexpr uint kPerWord = Format::kPerWord;
  threadgroup TeamScratch<Block<Rows>> scratch;
  const Team<uint> team = join_team<uint>(params.team_size, group, tid);
  const uint first_row = group.z * Rows;
  const uint first_column = team.index * kQuantizedColumns;
  const uint end = first_column < params.n ? uint(params.k) : 0;

  Block<Rows> sums = {};
  for (uint k = team.member * kWords * kPerWord; k < end; k += team.size * kWords * kPerWord) {
    Pack<uint, kWords> packed[kQuantizedColumns];
    Affine affine[kQuantizedColumns];
#pragma unroll
    for (uint j = 0; j < kQuantizedColumns; ++j) {
      const uint column = min(first_column + j, params.n - 1);
      packed[j] = load_pack<kWords>(weights + (ulong(column) * params.k + k) / kPerWord);
      affine[j] = Format::affine(scales, column, k, params);
    }

    Block<Rows> dots = {};
    float totals[Rows] = {};
#pragma unroll
    for (uint word = 0; word < kWords; ++word) {
#pragma unroll
      for (uint i = 0; i < Rows; ++i) {
        const ulong row = min(first_row + i, params.m - 1);
        const auto terms = load_pack<kPerWord>(x + row * params.k + k + word * kPerWord);
#pragma unroll
        for (uint t = 0; t < kPerWord; ++t) {
          const float term = cast<float>(terms.v[t]);
          totals[i] += term;
#pragma unroll
          for (uint j = 0; j < kQuantizedColumns; ++j) dots.at[i][j] += term * Format::level(packed[j].v[word], t);
        }
      }
    }
#pragma unroll
    for (uint i = 0; i < Rows; ++i) {
#pragma unroll
      for (uint j = 0; j < kQuantizedColumns; ++j) {
        sums.at[i][j] += dots.at[i][j] * affine[j].scale;
        if constexpr (Format::kHasZeros) sums.at[i][j] += totals[i] * affine[j].zero;
      }
    }
  }

  sums = team_sum(team, sums, scratch);
  if (team.member != 0) return;
#pragma unroll
  for (uint i = 0; i < Rows; ++i) {
#pragma unroll
    for (uint j = 0; j < kQuantizedColumns; ++j) {
      if (first_row + i < params.m && first_column + j < params.n) {
        out[ulong(first_row + i) * params.n + first_column + j] = cast<X>(sums.at[i][j]);
      }
    }
  }
}

// A thread takes a word.
template <typename X>
kernel void dequantize_int4(device const uint* weights, device const X* scales, device X* out,
                            constant QuantizedParams& params, uint2 position [[thread_position_in_grid]]) {
  constexpr uint kPerWord = Int4::kPerWord;
  const ulong at = ulong(position.y) * (params.k / kPerWord) + position.x;
  const uint word = weights[at];
  const Affine affine = Int4::affine(scales, position.y, position.x * kPerWord, params);
  Pack<X, kPerWord> values;
#pragma unroll
  for (uint t = 0; t < kPerWord; ++t) values.v[t] = cast<X>(Int4::level(word, t) * affine.scale + affine.zero);
  store_pack<kPerWord>(out + at * kPerWord, values);
}
