// Chains that follow a product or a norm, in its epilogue (kernels/gemm/epilogue.h).
#pragma once

#include "kernels/fusion/chain.h"
#include "kernels/gemm/epilogue.h"

// `Chain` maps a Pack of the kernel's own results, which are rounded to `Own` first. Its members are its scalars.
template <typename Inner, typename Own, typename Chain>
struct ChainEpilogue {
  using Storage = typename Inner::Storage;
  struct Params {
    typename Inner::Params inner;
    Chain chain;
  };

  Inner inner;
  Chain chain;

  ChainEpilogue(device const Storage* data, constant Params& params) : inner(data, params.inner), chain(params.chain) {}

  template <int N, typename Site>
  auto load(Site site) const {
    return inner.template load<N>(site);
  }

  template <int N, typename Inputs>
  void apply(thread Pack<float, N>& sums, Inputs inputs) const {
    inner.apply(sums, inputs);
    follow(sums);
  }

  template <int N, int Rows>
  void apply(thread Fragment<float, N, Rows>& fragment, uint batch) const {
    inner.apply(fragment, batch);
#pragma unroll
    for (int i = 0; i < Rows; ++i) follow(fragment.sums[i]);
  }

 private:
  template <int N>
  void follow(thread Pack<float, N>& sums) const {
    sums = cast_pack<float>(chain(cast_pack<Own>(sums)));
  }
};
