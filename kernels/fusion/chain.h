// What every fused kernel uses. backend/fusion/source.cpp writes the kernels.
#pragma once

#include "kernels/common/elementwise.h"

namespace engine {

// Elements as they would be read back from memory, through a tensor of another dtype of their size.
template <typename To, typename From, int N>
Pack<To, N> reinterpret(Pack<From, N> values) {
  if constexpr (kSame<To, From>) {
    return values;
  } else if constexpr (kIsBool<From>) {
    return reinterpret<To>(cast_pack<uchar>(values));
  } else if constexpr (kIsBool<To>) {
    return cast_pack<bool>(reinterpret<uchar>(values));
  } else {
    Pack<To, N> result;
#pragma unroll
    for (int k = 0; k < N; ++k) result.v[k] = __builtin_bit_cast(To, values.v[k]);
    return result;
  }
}

// The offsets of a tensor that has no memory.
template <int Slot, int N, typename C>
Pack<uint, N> coordinates(thread const C& chunk) {
  Pack<uint, N> values;
#pragma unroll
  for (int k = 0; k < N; ++k) values.v[k] = uint(offset<Slot>(chunk, k));
  return values;
}

}  // namespace engine

// `cat` of two equal parts.
struct Cat {
  template <typename T>
  T operator()(T first, T second, uint part) {
    return part == 0 ? first : second;
  }
};
