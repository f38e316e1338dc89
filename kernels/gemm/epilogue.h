// The epilogue slot of every GEMM and convolution kernel: what happens to sums before they are cast and stored. Under
// split-K it runs in the reduction. An epilogue is a type with these members:
//
//   Storage, Params           the types of the buffer and of the struct that the host binds for it
//   Epilogue(data, params)
//   load<N>(site)             its inputs for N adjacent sums, which a kernel may fetch early to hide their latency
//   apply(sums, inputs)       changes those sums in place
//   apply(fragment, batch)    both steps for a whole Fragment that is clear of the edges; only matmul_tiled needs it
//
// A site says where the sums lie: a MatrixSite (addressing.h) or an ImageSite (kernels/conv/bias.h).
#pragma once

#include "kernels/functors/activation.h"
#include "kernels/gemm/fragment.h"

// For a kernel that has nothing to add, and takes an epilogue so that later ops can be fused into it.
struct NoAddend {
  using Storage = uchar;
  struct Params {};

  NoAddend(device const Storage*, constant Params&) {}

  template <typename Sum, int N>
  void apply(thread Pack<Sum, N>&, Params) const {}
};

// activation(sum + addend). `Addend` is itself an epilogue, such as ScaledAddend or Bias; `Activation` is a functor.
template <typename Addend, typename Activation = Identity>
struct Epilogue {
  using Storage = typename Addend::Storage;
  using Params = typename Addend::Params;

  Addend addend;

  Epilogue(device const Storage* data, constant Params& params) : addend(data, params) {}

  template <int N, typename Site>
  auto load(Site site) const {
    return addend.template load<N>(site);
  }

  template <typename Sum, int N, typename Inputs>
  void apply(thread Pack<Sum, N>& sums, Inputs inputs) const {
    addend.apply(sums, inputs);
    activate(sums);
  }

  template <typename Sum, int N, int Rows>
  void apply(thread Fragment<Sum, N, Rows>& fragment, uint batch) const {
    addend.apply(fragment, batch);
#pragma unroll
    for (int i = 0; i < Rows; ++i) activate(fragment.sums[i]);
  }

 private:
  template <typename Sum, int N>
  static void activate(thread Pack<Sum, N>& sums) {
#pragma unroll
    for (int i = 0; i < N; ++i) sums.v[i] = Activation()(sums.v[i]);
  }
};
