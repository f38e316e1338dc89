#pragma once

#include "kernels/common/types.h"

// The loader slot of the direct and depthwise kernels, which work out offsets themselves. A loader is a position in a
// tensor that moves as a pointer does, and yields an Element for each Storage.
template <typename T>
struct ImageLoader {
  using Element = T;
  using Storage = T;

  device const T* position;

  ImageLoader operator+(ulong offset) const { return {position + offset}; }

  T load(ulong offset = 0) const { return position[offset]; }

  // The pack must be aligned.
  template <int N>
  Pack<T, N> load_adjacent(ulong offset) const {
    return load_pack<N>(position + offset);
  }
};
