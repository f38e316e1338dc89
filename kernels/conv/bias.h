#pragma once

#include "kernels/conv/params.h"
#include "kernels/gemm/epilogue.h"

// The output channel of the first of some adjacent sums. With `AlongChannels` they are an aligned pack of channels,
// and otherwise pixels of that one channel.
template <bool AlongChannels>
struct ImageSite {
  ulong channel;
};

// The epilogue (kernels/gemm/epilogue.h) that adds a value for each output channel.
template <typename T>
struct Bias {
  using Storage = T;
  using Params = BiasParams;

  device const T* bias;  // may be null

  Bias(device const T* data, constant Params&) : bias(data) {}

  template <int N, bool AlongChannels>
  auto load(ImageSite<AlongChannels> site) const {
    constexpr int kCount = AlongChannels ? N : 1;
    Pack<T, kCount> values = {};
    if (bias) values = load_pack<kCount>(bias + site.channel);
    return values;
  }

  template <typename Sum, int N, int Count>
  void apply(thread Pack<Sum, N>& sums, Pack<T, Count> values) const {
#pragma unroll
    for (int i = 0; i < N; ++i) sums.v[i] += cast<Sum>(values.v[i % Count]);
  }
};

// Passes a single sum through any epilogue.
template <typename Epilogue, typename Sum>
Sum apply_to_one(thread const Epilogue& epilogue, ulong channel, Sum sum) {
  Pack<Sum, 1> sums{sum};
  epilogue.apply(sums, epilogue.template load<1>(ImageSite<false>{channel}));
  return sums.v[0];
}
