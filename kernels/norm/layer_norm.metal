// Layer norm, and RMS norm, which is the same but not `Centered`: its mean is 0, and `means` is null.
// Rows are dense and a whole number of packs. `W` is the dtype of the weight and bias, either of which may be null.

#include "kernels/common/moments.h"
#include "kernels/common/real_argument.h"
#include "kernels/common/rows.h"

template <typename T, int Width, typename Stored, typename Index>
Pack<T, Width> load_or(device const Stored* data, Index offset, T absent) {
  if (data) return cast_pack<T>(load_pack<Width>(data + offset));
  Pack<T, Width> values;
#pragma unroll
  for (int k = 0; k < Width; ++k) values.v[k] = absent;
  return values;
}

// A row's statistics in accumulators that cannot overflow. Each SIMD group of the team reads the whole row, so that
// this needs no barrier and can be left out for ordinary rows.
template <typename Total, typename X, int Width, typename Index>
Total scaled_statistics(Row<Width, Index> row, device const X* input) {
  const uint lanes = min(row.team.size, simd_width());
  Total total{};
#pragma nounroll
  for (Index i = row.team.member % lanes; i < row.length; i += lanes) {
    total = add_elements<1>(total, load_pack<1>(input + row.begin + i));
  }
  return lanes_reduce(total, lanes, [](Total a, Total b) { return a + b; });
}

// The variance comes from a second pass, over cached memory: a sum of squares would cancel when the mean is large.
template <typename X, typename W, int Width, bool Centered, typename Index>
kernel void layer_norm(device const X* input, device const W* weight, device const W* bias, device X* output,
                       device opmath_t<X>* means, device opmath_t<X>* rstds, constant RowParams& params,
                       constant RealArgument& eps, uint3 group [[threadgroup_position_in_grid]],
                       uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const Row<Width, Index> row(params, group, tid);
  const T count = T(Index(params.length));

  T mean = 0;
  if constexpr (Centered) {
    T sum = 0;
    row.template each_pack<false>([&](auto, Index offset) {
      const auto x = cast_pack<T>(load_pack<Width>(input + offset));
#pragma unroll
      for (int k = 0; k < Width; ++k) sum += x.v[k];
    });
    mean = team_sum(row.team, sum, scratch) / count;
  }

  T squares = 0;
  row.template each_pack<false>([&](auto, Index offset) {
    const auto x = cast_pack<T>(load_pack<Width>(input + offset));
#pragma unroll
    for (int k = 0; k < Width; ++k) squares += (x.v[k] - mean) * (x.v[k] - mean);
  });
  const T variance = team_sum(row.team, squares, scratch) / count + real_value<T>(eps);
  T rstd = rsqrt(variance);
  if (simd_any(!is_well_scaled(variance))) {
    const auto total = scaled_statistics<select_t<Centered, Moments<T>, SumOfSquares<T>>>(row, input);
    if (!is_well_scaled(variance)) {
      if constexpr (Centered) mean = mean_of(total);
      rstd = inverse_deviation(total.squares / count, total.unit, real_value<T>(eps));
    }
  }

  row.template each_pack<false>([&](auto, Index offset) {
    const auto x = cast_pack<T>(load_pack<Width>(input + offset));
    const auto w = load_or<T, Width>(weight, offset - row.begin, T(1));
    const auto b = load_or<T, Width>(bias, offset - row.begin, T(-0.0f));  // adds nothing, even to -0
    Pack<X, Width> y;
#pragma unroll
    for (int k = 0; k < Width; ++k) y.v[k] = cast<X>((x.v[k] - mean) * rstd * w.v[k] + b.v[k]);
    store_pack<Width>(output + offset, y);
  });
  if (row.leads()) {
    if (Centered) means[row.team.index] = mean;
    rstds[row.team.index] = rstd;
  }
}

template <typename T>
struct GradientSums {
  T plain;
  T normalized;  // each term times the normalized input

  GradientSums operator+(GradientSums other) const { return {plain + other.plain, normalized + other.normalized}; }
};

template <typename X, typename W, int Width, bool Centered, typename Index>
kernel void layer_norm_grad_input(device const X* grad_output, device const X* input, device const W* weight,
                                  device const opmath_t<X>* means, device const opmath_t<X>* rstds,
                                  device X* grad_input, constant RowParams& params,
                                  uint3 group [[threadgroup_position_in_grid]],
                                  uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<GradientSums<T>> scratch;
  const Row<Width, Index> row(params, group, tid);
  const Index index = row.length > 0 ? row.team.index : 0;
  const T mean = Centered ? means[index] : 0;
  const T rstd = rstds[index];

  GradientSums<T> sums{0, 0};
  row.template each_pack<false>([&](auto, Index offset) {
    const auto dy = cast_pack<T>(load_pack<Width>(grad_output + offset));
    const auto x = cast_pack<T>(load_pack<Width>(input + offset));
    const auto w = load_or<T, Width>(weight, offset - row.begin, T(1));
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      if (Centered) sums.plain += dy.v[k] * w.v[k];
      sums.normalized += dy.v[k] * w.v[k] * ((x.v[k] - mean) * rstd);
    }
  });
  sums = team_sum(row.team, sums, scratch);
  const T plain = Centered ? sums.plain / T(Index(params.length)) : 0;
  const T normalized = sums.normalized / T(Index(params.length));

  row.template each_pack<false>([&](auto, Index offset) {
    const auto dy = cast_pack<T>(load_pack<Width>(grad_output + offset));
    const auto x = cast_pack<T>(load_pack<Width>(input + offset));
    const auto w = load_or<T, Width>(weight, offset - row.begin, T(1));
    Pack<X, Width> dx;
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      dx.v[k] = cast<X>(rstd * (dy.v[k] * w.v[k] - plain - (x.v[k] - mean) * rstd * normalized));
    }
    store_pack<Width>(grad_input + offset, dx);
  });
}

// A thread sums one pack of columns over every grid.y-th row. The reduction engine adds up the partial sums.
template <typename X, int Width, bool Centered, typename Index>
kernel void layer_norm_grad_parameters(device const X* grad_output, device const X* input,
                                       device const opmath_t<X>* means, device const opmath_t<X>* rstds,
                                       device opmath_t<X>* weight_partials, device opmath_t<X>* bias_partials,
                                       constant RowParams& params, uint2 position [[thread_position_in_grid]],
                                       uint2 grid [[threads_per_grid]]) {
  using T = opmath_t<X>;
  const Index length = params.length;
  const Index column = Index(position.x) * Width;
  Pack<T, Width> weight_sum{};
  Pack<T, Width> bias_sum{};
  for (Index row = position.y; row < Index(params.rows); row += grid.y) {
    const auto dy = cast_pack<T>(load_pack<Width>(grad_output + row * length + column));
    const auto x = cast_pack<T>(load_pack<Width>(input + row * length + column));
    const T mean = Centered ? means[row] : 0;
    const T rstd = rstds[row];
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      weight_sum.v[k] += dy.v[k] * ((x.v[k] - mean) * rstd);
      bias_sum.v[k] += dy.v[k];
    }
  }
  if (weight_partials) store_pack<Width>(weight_partials + position.y * length + column, weight_sum);
  if (bias_partials) store_pack<Width>(bias_partials + position.y * length + column, bias_sum);
}
