// Pointwise functors and reductions, over lists of tensors.

#include "kernels/common/elementwise.h"
#include "kernels/common/multi_tensor.h"
#include "kernels/common/real_argument.h"
#include "kernels/functors/binary.h"
#include "kernels/functors/compare.h"
#include "kernels/functors/special/gamma.h"
#include "kernels/functors/unary.h"
#include "kernels/reduce/norms.h"

template <int Sign>
struct AddSigned {
  template <typename T>
  T operator()(T a, T b) {
    return select_t<(Sign > 0), Add, Sub>()(a, b);
  }
  template <typename T>
  T operator()(T a, T b, T alpha) {
    return Sign > 0 ? wrapping(a) + wrapping(alpha) * wrapping(b) : wrapping(a) - wrapping(alpha) * wrapping(b);
  }
};

struct Zero {
  bool operator()() { return false; }
};

// Where an argument of the functor comes from.
template <int List>
struct FromList {
  template <typename T, typename Place>
  static auto read(Place place, opmath_t<T>, opmath_t<T>) {
    return place.template read<T>(List);
  }
};

struct FromEntry {
  template <typename T, typename Place>
  static engine::Broadcast<opmath_t<T>> read(Place, opmath_t<T> own, opmath_t<T>) {
    return {own};
  }
};

struct FromTensor {
  template <typename T, typename Place>
  static engine::Broadcast<opmath_t<T>> read(Place, opmath_t<T>, opmath_t<T> shared) {
    return {shared};
  }
};

// The results go to list 0. `shared` is a 0-dim tensor, if an argument is FromTensor.
template <typename Op, typename T, typename... Arguments>
kernel void foreach_map(device const TensorEntry* table, constant TensorTableSize& size, device const T* shared,
                        uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Value = opmath_t<T>;
  const TensorChunk chunk = find_chunk(table, size, flat_group<uint>(group));
  const Value own = chunk.value<Value>();
  Value common{};
  if constexpr ((false || ... || kSame<Arguments, FromTensor>)) common = cast<Value>(*shared);
  for_each_place<T>(chunk, tid, [&](auto place) {
    constexpr int kCount = decltype(place)::kCount;
    place.template write<T>(
        0, engine::apply<Op, kCount, engine::Result<T, T>>(Arguments::template read<T>(place, own, common)...));
  });
}

// From list 1 to list 0.
template <typename To, typename From>
kernel void foreach_convert(device const TensorEntry* table, constant TensorTableSize& size,
                            uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  const TensorChunk chunk = find_chunk(table, size, flat_group<uint>(group));
  for_each_place<select_t<(sizeof(To) > sizeof(From)), To, From>>(
      chunk, tid, [&](auto place) { place.template write<To>(0, place.template read<From>(1)); });
}

// Reduces each chunk to one of `partials`.
template <template <typename...> class Reducer, typename In, typename Out>
kernel void foreach_reduce(device const TensorEntry* table, constant TensorTableSize& size,
                           device typename Reducer<In, Out>::Accumulator* partials, constant RealArgument& argument,
                           uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Op = Reducer<opmath_t<In>, Out>;
  using Total = typename Op::Accumulator;
  threadgroup TeamScratch<Total> scratch;
  const Op op = make_reducer<Op>(argument);
  const Team<uint> team = join_team<uint>(kTeamGroupSize, group, tid);
  const TensorChunk chunk = find_chunk(table, size, team.index);

  Total total = op.identity();
  for_each_place<In>(chunk, tid,
                     [&](auto place) { total = fold<decltype(place)::kCount>(op, total, place.template read<In>(0)); });
  total = team_reduce(team, total, scratch, Combiner<Op>{op});
  if (tid == 0 && chunk.count != 0) partials[team.index] = total;
}

// A threadgroup merges the partials of one entry, into its companion.
template <template <typename...> class Reducer, typename In, typename Out>
kernel void foreach_merge(device const TensorEntry* table, constant TensorTableSize& size,
                          device const typename Reducer<In, Out>::Accumulator* partials,
                          constant RealArgument& argument, uint3 group [[threadgroup_position_in_grid]],
                          uint tid [[thread_index_in_threadgroup]]) {
  using Op = Reducer<In, Out>;
  using Total = typename Op::Accumulator;
  threadgroup TeamScratch<Total> scratch;
  const Op op = make_reducer<Op>(argument);
  const Team<uint> team = join_team<uint>(kTeamGroupSize, group, tid);
  device const TensorEntry* entry = table + min(team.index, size.entries - 1);
  const uint chunks = ceil_div<ulong>(entry->header.count, kTensorChunk);

  Total total = op.identity();
  for (uint i = tid; i < chunks; i += kTeamGroupSize)
    total = op.combine(total, partials[entry->header.first_chunk + i]);
  total = team_reduce(team, total, scratch, Combiner<Op>{op});
  if (tid == 0 && team.index < size.entries) *reinterpret_cast<device Out*>(entry->companion) = op.result(total);
}
