// The elementwise kernel. A family's .metal file includes this and its functors (kernels/functors/functor.h), and
// backend/launch/elementwise.h instantiates `elementwise` for them.
#pragma once

#include "kernels/common/chunks.h"
#include "kernels/common/philox.h"
#include "kernels/device_error.h"

namespace engine {

// An input has the `Binding` that the host sets, and reads the values of N elements from it.

// Stored as `Stored`, and rounded to the op's dtype, `OpType`.
template <typename Stored, typename OpType, AccessPattern Pattern, int Slot>
struct In {
  using Binding = device const Stored*;

  template <int N, typename C>
  static auto read(Binding data, thread const C& chunk) {
    return operand<OpType>(fetch<Pattern, Slot, N>(data, chunk));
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
struct Out : Result<Stored, OpType> {
  using Binding = device Stored*;

  template <int N, typename C>
  static void write(Binding data, thread const C& chunk, Pack<Stored, N> values) {
    store<Pattern, Slot>(data, chunk, values);
  }
};

// Calls the functor with the first `Count` values.
template <typename Op, int Count>
struct WithFirst {
  template <typename A, typename B, typename C, typename D, typename E, typename F, typename G>
  auto operator()(A a, B b, C c, D d, E e, F f, G g) {
    if constexpr (Count == 1) return Op()(a);
    if constexpr (Count == 2) return Op()(a, b);
    if constexpr (Count == 3) return Op()(a, b, c);
    if constexpr (Count == 4) return Op()(a, b, c, d);
    if constexpr (Count == 5) return Op()(a, b, c, d, e);
    if constexpr (Count == 6) return Op()(a, b, c, d, e, f);
    if constexpr (Count == 7) return Op()(a, b, c, d, e, f, g);
  }
};

// Every load comes before the first store, so an output may be one of the inputs.
template <typename Op, int N, typename Out0, typename Out1, typename... Ins, typename C>
void run(thread const C& chunk, typename Out0::Binding out0, typename Out1::Binding out1,
         typename Ins::Binding... ins) {
  using Functor = WithFirst<Op, (0 + ... + (kSame<Ins, None> ? 0 : 1))>;
  if constexpr (kSame<Out1, None>) {
    Out0::write(out0, chunk, apply<Functor, N, Out0>(Ins::template read<N>(ins, chunk)...));
  } else {
    const auto results = apply<Functor, N, Out0, Out1>(Ins::template read<N>(ins, chunk)...);
    Out1::write(out1, chunk, results.second);
    Out0::write(out0, chunk, results.first);
  }
}

}  // namespace engine

// `Rank`, N and `Interleaved` are those of visit_chunk.
template <typename Op, typename Index, int Rank, int Tensors, int N, bool Interleaved, typename Out0, typename Out1,
          typename A, typename B = engine::None, typename C = engine::None, typename D = engine::None,
          typename E = engine::None, typename F = engine::None, typename G = engine::None>
kernel void elementwise(constant Rows<Index, Tensors>& rows, constant engine::RowOffsets<Index, Rank, Tensors>& outer,
                        typename Out0::Binding out0, typename Out1::Binding out1, typename A::Binding a,
                        typename B::Binding b, typename C::Binding c, typename D::Binding d, typename E::Binding e,
                        typename F::Binding f, typename G::Binding g, uint2 position [[thread_position_in_grid]]) {
  engine::visit_chunk<Rank, N, Interleaved>(rows, outer, position, [&](auto width, thread const auto& chunk) {
    engine::run<Op, decltype(width)::kCount, Out0, Out1, A, B, C, D, E, F, G>(chunk, out0, out1, a, b, c, d, e, f, g);
  });
}
