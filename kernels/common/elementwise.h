// The elementwise kernel. A family's .metal file includes this and its functors (kernels/functors/functor.h), and
// backend/launch/elementwise.h instantiates `elementwise` for them.
#pragma once

#include "kernels/common/elementwise_rows.h"
#include "kernels/common/flat_grid.h"
#include "kernels/common/offsets.h"
#include "kernels/common/philox.h"
#include "kernels/device_error.h"
#include "kernels/functors/functor.h"

namespace engine {

// A thread's elements are first, first + step, ... of one row.
template <typename Index, int Tensors>
struct Chunk {
  Index first;
  Index step;
  Index row_start;  // the number of elements in earlier rows
  Index bases[Tensors];
  Index strides[Tensors];
};

template <int Slot, typename Index, int Tensors>
Index offset(thread const Chunk<Index, Tensors>& chunk, int k) {
  return chunk.bases[Slot] + (chunk.first + k * chunk.step) * chunk.strides[Slot];
}

template <typename T>
struct Broadcast {
  T value;
};

template <typename T, int N>
T element(thread const Pack<T, N>& values, int k) {
  return values.v[k];
}

template <typename T>
T element(thread const Broadcast<T>& broadcast, int) {
  return broadcast.value;
}

// An input has the `Binding` that the host sets, and reads the values of N elements from it.

// Stored as `Stored`, and rounded to the op's dtype, `OpType`. `Slot` counts the tensors among the operands.
template <typename Stored, typename OpType, AccessPattern Pattern, int Slot>
struct In {
  using Binding = device const Stored*;
  using Value = opmath_t<OpType>;

  static Value convert(Stored x) { return cast<Value>(cast<OpType>(x)); }

  template <int N, typename C>
  static auto read(Binding data, thread const C& chunk) {
    if constexpr (Pattern == AccessPattern::Broadcast) {
      return Broadcast<Value>{convert(load(data + chunk.bases[Slot]))};
    } else if constexpr (Pattern == AccessPattern::Vector) {
      return cast_pack<Value>(cast_pack<OpType>(load_pack<N>(data + (chunk.bases[Slot] + chunk.first))));
    } else {
      Pack<Value, N> values;
#pragma unroll
      for (int k = 0; k < N; ++k) values.v[k] = convert(load(data + offset<Slot>(chunk, k)));
      return values;
    }
  }
};

template <typename T>
struct Immediate {
  using Binding = constant T&;

  template <int N, typename C>
  static Broadcast<T> read(Binding value, thread const C&) {
    const T copy = value;
    return {copy};
  }
};

struct Errors {
  using Binding = device ErrorSink*;

  template <int N, typename C>
  static Broadcast<Binding> read(Binding sink, thread const C&) {
    return {sink};
  }
};

struct None {
  using Binding = device const uchar*;

  template <int N, typename C>
  static Broadcast<int> read(Binding, thread const C&) {
    return {0};
  }
};

// The element's place in the iteration.
struct Position {
  using Binding = device const uchar*;

  template <int N, typename C>
  static Pack<long, N> read(Binding, thread const C& chunk) {
    Pack<long, N> values;
#pragma unroll
    for (int k = 0; k < N; ++k) values.v[k] = long(chunk.row_start + chunk.first + k * chunk.step);
    return values;
  }
};

// Counter-based: an element's value depends only on its position. `InOrder` promises that a whole chunk is consecutive
// positions from a multiple of its length, so that it can use every value of a Philox block.
template <typename Draw, bool InOrder>
struct Random {
  using Binding = constant RandomSequence&;

  template <int N, typename C>
  static Pack<typename Draw::Value, N> read(Binding bound, thread const C& chunk) {
    const RandomSequence sequence = bound;
    const auto start = chunk.row_start + chunk.first;
    Pack<typename Draw::Value, N> values;
    if constexpr (InOrder && N % Draw::kCount == 0) {
#pragma unroll
      for (int k = 0; k < N; k += Draw::kCount) {
        const auto block = Draw::draw(philox(sequence, (start + k) / Draw::kCount));
#pragma unroll
        for (int i = 0; i < Draw::kCount; ++i) values.v[k + i] = block.v[i];
      }
    } else {
#pragma unroll
      for (int k = 0; k < N; ++k) values.v[k] = random_at<Draw>(sequence, start + k * chunk.step);
    }
    return values;
  }
};

template <typename Stored, typename OpType, AccessPattern Pattern, int Slot>
struct Out {
  using Binding = device Stored*;
  using Element = Stored;

  // A result of the op's own type is rounded to its dtype, even on the way to a wider output.
  template <typename Result>
  static Stored narrow(Result x) {
    return cast<Stored>(cast<select_t<kSame<Result, opmath_t<OpType>>, OpType, Result>>(x));
  }

  template <int N, typename C>
  static void write(Binding data, thread const C& chunk, Pack<Stored, N> values) {
    if constexpr (Pattern == AccessPattern::Vector) {
      store_pack<N>(data + (chunk.bases[Slot] + chunk.first), values);
    } else {
#pragma unroll
      for (int k = 0; k < N; ++k) data[offset<Slot>(chunk, k)] = values.v[k];
    }
  }
};

// Calls the functor with the first `Count` values.
template <typename Op, int Count, typename A, typename B, typename C, typename D, typename E, typename F, typename G>
auto call(A a, B b, C c, D d, E e, F f, G g) {
  if constexpr (Count == 1) return Op()(a);
  if constexpr (Count == 2) return Op()(a, b);
  if constexpr (Count == 3) return Op()(a, b, c);
  if constexpr (Count == 4) return Op()(a, b, c, d);
  if constexpr (Count == 5) return Op()(a, b, c, d, e);
  if constexpr (Count == 6) return Op()(a, b, c, d, e, f);
  if constexpr (Count == 7) return Op()(a, b, c, d, e, f, g);
}

template <typename Op, typename Out0, typename Out1, typename... Ins>
struct Body {
  static constexpr int kInputs = (0 + ... + (kSame<Ins, None> ? 0 : 1));

  // Every load comes before the first store, so an output may be one of the inputs.
  template <int N, typename C>
  static void run(thread const C& chunk, typename Out0::Binding out0, typename Out1::Binding out1,
                  typename Ins::Binding... ins) {
    finish<N>(chunk, out0, out1, Ins::template read<N>(ins, chunk)...);
  }

  template <int N, typename C, typename... Values>
  static void finish(thread const C& chunk, typename Out0::Binding out0, typename Out1::Binding out1,
                     Values... values) {
    Pack<typename Out0::Element, N> firsts;
    if constexpr (kSame<Out1, None>) {
#pragma unroll
      for (int k = 0; k < N; ++k) firsts.v[k] = Out0::narrow(call<Op, kInputs>(element(values, k)...));
    } else {
      Pack<typename Out1::Element, N> seconds;
#pragma unroll
      for (int k = 0; k < N; ++k) {
        const auto results = call<Op, kInputs>(element(values, k)...);
        firsts.v[k] = Out0::narrow(results.first);
        seconds.v[k] = Out1::narrow(results.second);
      }
      Out1::template write<N>(out1, chunk, seconds);
    }
    Out0::template write<N>(out0, chunk, firsts);
  }
};

}  // namespace engine

// A chunk has N elements: neighbours, or if `Interleaved`, spread evenly along the row so that neighbouring threads
// touch neighbouring elements. `Rank` is that of `outer`, which locates rows; it is 0 when there is only one.
template <typename Op, typename Index, int Rank, int Tensors, int N, bool Interleaved, typename Out0, typename Out1,
          typename A, typename B = engine::None, typename C = engine::None, typename D = engine::None,
          typename E = engine::None, typename F = engine::None, typename G = engine::None>
kernel void elementwise(constant Rows<Index, Tensors>& rows,
                        constant Offsets<Index, (Rank > 0 ? Rank : 1), Tensors>& outer, typename Out0::Binding out0,
                        typename Out1::Binding out1, typename A::Binding a, typename B::Binding b,
                        typename C::Binding c, typename D::Binding d, typename E::Binding e, typename F::Binding f,
                        typename G::Binding g, uint2 position [[thread_position_in_grid]]) {
  const Index id = flat_position<Index>(position);
  if (id >= rows.threads) return;

  engine::Chunk<Index, Tensors> chunk{};
  Index number = id;
  if constexpr (Rank > 0) {
    const Division<Index> row = divide_by<Index>(id, rows.chunks);
    const Located<Index, Tensors> bases = locate(outer, row.quotient);
    number = row.remainder;
    chunk.row_start = row.quotient * rows.length;
#pragma unroll
    for (int t = 0; t < Tensors; ++t) chunk.bases[t] = bases.at[t];
  }
#pragma unroll
  for (int t = 0; t < Tensors; ++t) chunk.strides[t] = rows.strides[t];
  // A position before the row's start wraps around as unsigned, and so fails the test against its length.
  chunk.first = Interleaved ? number : number * N - rows.shift;
  chunk.step = Interleaved ? Index(rows.chunks.divisor) : Index(1);

  using Body = engine::Body<Op, Out0, Out1, A, B, C, D, E, F, G>;
  if (N == 1 || (chunk.first < rows.length && chunk.first + (N - 1) * chunk.step < rows.length)) {
    Body::template run<N>(chunk, out0, out1, a, b, c, d, e, f, g);
    return;
  }
#pragma nounroll
  for (int k = 0; k < N; ++k, chunk.first += chunk.step) {
    if (chunk.first < rows.length) Body::template run<1>(chunk, out0, out1, a, b, c, d, e, f, g);
  }
}
