// Where the elements of a strided matrix lie.
#pragma once

#include "kernels/common/types.h"
#include "kernels/gemm/params.h"

// The first of some adjacent sums in a row of an m x n result. They may lie past its edge.
struct MatrixSite {
  uint batch, row, column;
  uint m, n;
};

template <typename Pointer>
Pointer element(Pointer matrices, constant MatrixStrides& strides, uint batch, uint row, uint column) {
  return matrices + (batch * strides.batch + ulong(row) * strides.row + ulong(column) * strides.column);
}

// Whether a pack of N elements can be accessed at `first`, and at every `stride` elements from there.
template <int N, typename T>
bool are_aligned(device const T* first, ulong stride) {
  return (ulong(first) | stride * sizeof(T)) % alignof(Pack<T, N>) == 0;
}
