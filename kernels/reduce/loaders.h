// Where the reduction kernels get their elements. A loader is an aggregate of the kernel's two input pointers, and has:
//
//   kInputs              how many tensors it reads, each with strides of its own
//   kAccumulators        whether its values are accumulators, and not elements
//   first_index()        the address of the first input, in elements, which says where its packs begin
//   fetch<N>(offsets)    loads N neighbouring elements of each input, and nothing more, so that loads can overlap
//   value(fetched, k)    computes the k-th value from those
#pragma once

#include "kernels/common/offsets.h"
#include "kernels/common/types.h"

template <typename T>
struct Load {
  using Stored = T;
  static constexpr int kInputs = 1;
  static constexpr bool kAccumulators = false;

  device const T* first;
  device const T* unused;

  ulong first_index() const { return ulong(first) / sizeof(T); }
  template <int N, typename Index>
  Pack<T, N> fetch(Located<Index, 1> offsets) const {
    return load_pack<N>(first + offsets.at[0]);
  }
  template <int N>
  T value(Pack<T, N> fetched, int k) const {
    return fetched.v[k];
  }
};

// A pointwise functor of two tensors, fused into the reduction.
template <typename Functor, typename T>
struct LoadFused {
  using Stored = T;
  static constexpr int kInputs = 2;
  static constexpr bool kAccumulators = false;

  template <int N>
  struct Fetched {
    Pack<T, N> first;
    Pack<T, N> second;
  };

  device const T* first;
  device const T* second;

  ulong first_index() const { return ulong(first) / sizeof(T); }
  template <int N, typename Index>
  Fetched<N> fetch(Located<Index, 2> offsets) const {
    return {load_pack<N>(first + offsets.at[0]), load_pack<N>(second + offsets.at[1])};
  }
  template <int N>
  opmath_t<T> value(Fetched<N> fetched, int k) const {
    return Functor()(widen(fetched.first.v[k]), widen(fetched.second.v[k]));
  }
};

// What StoreAccumulators wrote, one at a time.
template <typename Op, typename A = typename Op::Accumulator>
struct LoadAccumulators {
  using Stored = A;
  static constexpr int kInputs = 1;
  static constexpr bool kAccumulators = true;

  device const A* first;
  device const A* unused;

  template <int N, typename Index>
  A fetch(Located<Index, 1> offsets) const {
    static_assert(N == 1);
    return first[offsets.at[0]];
  }
  A value(A fetched, int) const { return fetched; }
};
