#pragma once

#include "kernels/gemm/addressing.h"
#include "kernels/gemm/epilogue.h"

// The epilogue of BLAS: alpha * sums + beta * addend. A bias is an addend with a stride of 0.
template <typename T>
struct ScaledAddend {
  using Sum = opmath_t<T>;
  using Storage = T;
  using Params = AddendParams<Sum>;

  device const T* addend;  // null when beta is 0
  constant MatrixStrides& strides;
  Sum alpha, beta;

  ScaledAddend(device const T* data, constant Params& params)
      : addend(data), strides(params.strides), alpha(params.alpha), beta(params.beta) {}

  // Past the edge it repeats the last row or column.
  template <int N>
  Pack<T, N> load(MatrixSite site) const {
    Pack<T, N> values = {};
    if (!addend) return values;
#pragma unroll
    for (uint i = 0; i < N; ++i)
      values.v[i] = *element(addend, strides, site.batch, min(site.row, site.m - 1), min(site.column + i, site.n - 1));
    return values;
  }

  template <int N>
  void apply(thread Pack<Sum, N>& sums, Pack<T, N> values) const {
    if (alpha != cast<Sum>(1)) scale(sums);
    if (addend) add(sums, values);
  }

  template <int N, int Rows>
  void apply(thread Fragment<Sum, N, Rows>& fragment, uint batch) const {
    if (alpha != cast<Sum>(1)) {
#pragma unroll
      for (uint i = 0; i < Rows; ++i) scale(fragment.sums[i]);
    }
    if (!addend) return;
    device const T* first = element(addend, strides, batch, fragment.row, fragment.column);
    const ulong stride = ulong(fragment.step) * strides.row;
    if (strides.column == 1 && are_aligned<N>(first, stride)) {
#pragma unroll
      for (uint i = 0; i < Rows; ++i) add(fragment.sums[i], load_pack<N>(first + i * stride));
    } else {
#pragma unroll
      for (uint i = 0; i < Rows; ++i) {
        Pack<T, N> values;
#pragma unroll
        for (uint j = 0; j < N; ++j) values.v[j] = first[i * stride + ulong(j) * strides.column];
        add(fragment.sums[i], values);
      }
    }
  }

 private:
  template <int N>
  void scale(thread Pack<Sum, N>& sums) const {
#pragma unroll
    for (int i = 0; i < N; ++i) sums.v[i] = alpha * sums.v[i];
  }

  template <int N>
  void add(thread Pack<Sum, N>& sums, Pack<T, N> values) const {
#pragma unroll
    for (int i = 0; i < N; ++i) sums.v[i] += beta * cast<Sum>(values.v[i]);
  }
};
