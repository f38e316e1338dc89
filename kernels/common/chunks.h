// What a thread of a pointwise kernel does with its chunk of elements: finds it, loads it, applies a functor and stores
// it. The kernels of single ops (elementwise.h) and fused ones (kernels/fusion/) are both made of these steps.
#pragma once

#include "kernels/common/elementwise_rows.h"
#include "kernels/common/flat_grid.h"
#include "kernels/common/offsets.h"
#include "kernels/functors/functor.h"

namespace engine {

// A number of elements, as the argument of a generic lambda.
template <int N>
struct Width {
  static constexpr int kCount = N;
};

// A thread's elements are first, first + step, ... of one row.
template <typename Index, int Tensors>
struct Chunk {
  Index first;
  Index step;
  Index row_start;  // the number of elements in earlier rows
  Index bases[Tensors];
  Index strides[Tensors];
};

// Locates rows. `Rank` is 0 when there is only one.
template <typename Index, int Rank, int Tensors>
using RowOffsets = Offsets<Index, (Rank > 0 ? Rank : 1), Tensors>;

// Of the chunk with this number among those of all rows. `first` is its number in the row.
template <int Rank, typename Index, int Tensors>
Chunk<Index, Tensors> chunk_at(constant Rows<Index, Tensors>& rows, constant RowOffsets<Index, Rank, Tensors>& outer,
                               Index number) {
  Chunk<Index, Tensors> chunk{number, 1};
  if constexpr (Rank > 0) {
    const Division<Index> row = divide_by<Index>(number, rows.chunks);
    const Located<Index, Tensors> bases = locate(outer, row.quotient);
    chunk.first = row.remainder;
    chunk.row_start = row.quotient * rows.length;
#pragma unroll
    for (int t = 0; t < Tensors; ++t) chunk.bases[t] = bases.at[t];
  }
#pragma unroll
  for (int t = 0; t < Tensors; ++t) chunk.strides[t] = rows.strides[t];
  return chunk;
}

// Calls `body(Width, chunk)` for a thread's elements. A whole chunk has N: neighbours, or if `Interleaved`, spread
// evenly along the row so that neighbouring threads touch neighbouring elements.
template <int Rank, int N, bool Interleaved, typename Index, int Tensors, typename Body>
void visit_chunk(constant Rows<Index, Tensors>& rows, constant RowOffsets<Index, Rank, Tensors>& outer, uint2 position,
                 Body body) {
  const Index id = flat_position<Index>(position);
  if (id >= rows.threads) return;
  Chunk<Index, Tensors> chunk = chunk_at<Rank>(rows, outer, id);
  if constexpr (Interleaved) {
    chunk.step = rows.chunks.divisor;
  } else {
    // A position before the row's start wraps around as unsigned, and so fails the test against its length.
    chunk.first = chunk.first * N - rows.shift;
  }
  if (N == 1 || (chunk.first < rows.length && chunk.first + (N - 1) * chunk.step < rows.length)) {
    return body(Width<N>(), chunk);
  }
#pragma nounroll
  for (int k = 0; k < N; ++k, chunk.first += chunk.step) {
    if (chunk.first < rows.length) body(Width<1>(), chunk);
  }
}

template <int Slot, typename Index, int Tensors>
Index offset(thread const Chunk<Index, Tensors>& chunk, int k) {
  return chunk.bases[Slot] + (chunk.first + k * chunk.step) * chunk.strides[Slot];
}

// Stands for N equal values.
template <typename T>
struct Broadcast {
  T v[1];
};

template <typename T, int N>
T element(thread const Pack<T, N>& values, int k) {
  return values.v[N == 1 ? 0 : k];
}

template <typename T>
T element(thread const Broadcast<T>& broadcast, int) {
  return broadcast.v[0];
}

// `Slot` counts the tensors among a kernel's operands.
template <AccessPattern Pattern, int Slot, int N, typename T, typename C>
auto fetch(device const T* data, thread const C& chunk) {
  if constexpr (Pattern == AccessPattern::Broadcast) {
    return Pack<T, 1>{{load(data + chunk.bases[Slot])}};
  } else if constexpr (Pattern == AccessPattern::Vector) {
    return load_pack<N>(data + (chunk.bases[Slot] + chunk.first));
  } else {
    Pack<T, N> values;
#pragma unroll
    for (int k = 0; k < N; ++k) values.v[k] = load(data + offset<Slot>(chunk, k));
    return values;
  }
}

template <AccessPattern Pattern, int Slot, typename T, int N, typename C>
void store(device T* data, thread const C& chunk, Pack<T, N> values) {
  if constexpr (Pattern == AccessPattern::Vector) {
    store_pack<N>(data + (chunk.bases[Slot] + chunk.first), values);
  } else {
#pragma unroll
    for (int k = 0; k < N; ++k) data[offset<Slot>(chunk, k)] = values.v[k];
  }
}

// Stored elements, as the functor of an op with this dtype takes them.
template <typename OpType, typename Stored, int N>
Pack<opmath_t<OpType>, N> operand(Pack<Stored, N> values) {
  return cast_pack<opmath_t<OpType>>(cast_pack<OpType>(values));
}

template <typename Stored, typename OpType>
struct Result {
  using Element = Stored;

  // A result of the op's own type is rounded to its dtype, even on the way to a wider output.
  template <typename T>
  static Stored narrow(T x) {
    return cast<Stored>(cast<select_t<kSame<T, opmath_t<OpType>>, OpType, T>>(x));
  }
};

// The elements to store, for N of each value. With two Results they are a Pair.
template <typename Op, int N, typename First, typename Second = void, typename... Values>
auto apply(Values... values) {
  Pack<typename First::Element, N> firsts;
  if constexpr (kSame<Second, void>) {
#pragma unroll
    for (int k = 0; k < N; ++k) firsts.v[k] = First::narrow(Op()(element(values, k)...));
    return firsts;
  } else {
    Pack<typename Second::Element, N> seconds;
#pragma unroll
    for (int k = 0; k < N; ++k) {
      const auto results = Op()(element(values, k)...);
      firsts.v[k] = First::narrow(results.first);
      seconds.v[k] = Second::narrow(results.second);
    }
    return Pair<decltype(firsts), decltype(seconds)>{firsts, seconds};
  }
}

}  // namespace engine
