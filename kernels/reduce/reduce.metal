// The reduction engine. backend/engines/reduce/reduction.cpp picks between two kernels by which axis is densest in
// memory.
//
// `kept` locates an output in the input and in the two results; `reduced` locates an element of it in the input. With
// few outputs, several threadgroups share each one and write partial accumulators, which a second launch merges. The
// order of every operation is fixed, so results repeat bit for bit.

#include "kernels/common/offsets.h"
#include "kernels/common/read_ahead.h"
#include "kernels/common/team.h"
#include "kernels/reduce/reduce_ops.h"
#include "kernels/reduce/reduce_params.h"

template <typename Op>
Op make_reduction(constant ReduceParams& params) {
  static_assert(sizeof(typename Op::Accumulator) <= kMaxAccumulatorBytes, "the host sizes the partials");
  Op op;
  op.argument = real_value<typename Op::Argument>(params.argument);
  return op;
}

template <typename Op>
struct Results {
  device typename Op::Output* first;  // either may be null
  device typename Op::Second* second;
  device typename Op::Accumulator* partials;
};

template <typename Op, typename Index, int Rank>
void write_result(Op op, Results<Op> results, constant ReduceParams& params, constant Offsets<Index, Rank, 3>& kept,
                  Index output, uint split, typename Op::Accumulator total) {
  if (params.splits > 1) {
    results.partials[output * params.splits + split] = total;
    return;
  }
  const auto place = locate(kept, output);
  if (results.first) results.first[place.at[1]] = op.result(total);
  if (results.second) results.second[place.at[2]] = op.second(total);
}

// A team reads along the reduced axes. For Width > 1 the first of them is dense, and if there are others, each of
// its runs is a whole number of aligned packs.
template <typename Op, int Width, typename Index, int KeptRank, int ReducedRank>
kernel void reduce_inner(device const typename Op::Input* input, device typename Op::Output* first,
                         device typename Op::Second* second, device typename Op::Accumulator* partials,
                         constant ReduceParams& params, constant Offsets<Index, KeptRank, 3>& kept,
                         constant Offsets<Index, ReducedRank, 1>& reduced, uint3 group [[threadgroup_position_in_grid]],
                         uint tid [[thread_index_in_threadgroup]]) {
  using Input = typename Op::Input;
  using Accumulator = typename Op::Accumulator;
  threadgroup TeamScratch<Accumulator> scratch;
  const Op op = make_reduction<Op>(params);
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const bool active = team.index < Index(params.outputs);
  const Index length = active ? Index(params.length) : 0;
  const Index start = group.z * team.size + team.member;
  const Index step = params.splits * team.size;
  device const Input* row = input + locate(kept, active ? team.index : 0).at[0];

  Accumulator total = op.identity();
  const auto add = [&](Input x, Index index) { total = op.combine(total, op.lift(x, index)); };
  if constexpr (Width == 1) {
    read_ahead<4>(start, length, step, [&](Index i) { return load(row + locate(reduced, i).at[0]); }, add);
  } else {
    const Index head = min(Index((0 - reinterpret_cast<ulong>(row) / sizeof(Input)) % Width), length);
    const Index packs = (length - head) / Width;
    read_ahead<(Width > 4 ? 2 : 4)>(
        start, packs, step,
        [&](Index i) {
          const Index position = head + i * Width;
          return load_pack<Width>(row + (ReducedRank == 1 ? position : locate(reduced, position).at[0]));
        },
        [&](Pack<Input, Width> pack, Index i) {
#pragma unroll
          for (int k = 0; k < Width; ++k) add(pack.v[k], head + i * Width + k);
        });
    // The elements on either side of the aligned packs.
#pragma nounroll
    for (Index i = start; i < length - packs * Width; i += step) {
      const Index position = i < head ? i : i + packs * Width;
      add(load(row + position), position);
    }
  }

  total = team_reduce(team, total, scratch, [&](Accumulator a, Accumulator b) { return op.combine(a, b); });
  if (active && team.member == 0) write_result(op, {first, second, partials}, params, kept, team.index, group.z, total);
}

// Adjacent threads read adjacent outputs, Width of them each, and the threads that share an output lie a row apart in
// the threadgroup.
template <typename Op, int Width, typename Index, int KeptRank, int ReducedRank>
kernel void reduce_outer(device const typename Op::Input* input, device typename Op::Output* first,
                         device typename Op::Second* second, device typename Op::Accumulator* partials,
                         constant ReduceParams& params, constant Offsets<Index, KeptRank, 3>& kept,
                         constant Offsets<Index, ReducedRank, 1>& reduced, uint3 group [[threadgroup_position_in_grid]],
                         uint tid [[thread_index_in_threadgroup]]) {
  using Input = typename Op::Input;
  using Accumulator = typename Op::Accumulator;
  threadgroup Accumulator scratch[Width * kTeamGroupSize];
  const Op op = make_reduction<Op>(params);
  const uint rows = params.team_size;
  const uint columns = kTeamGroupSize >> ctz(rows);
  const uint row = tid >> ctz(columns);
  const Index output = (flat_group<Index>(group) * columns + (tid & (columns - 1))) * Width;
  const bool active = output < Index(params.outputs);
  device const Input* column = input + locate(kept, active ? output : 0).at[0];

  Accumulator totals[Width];
#pragma unroll
  for (int k = 0; k < Width; ++k) totals[k] = op.identity();
  read_ahead<4>(
      Index(group.z * rows + row), active ? Index(params.length) : 0, Index(params.splits * rows),
      [&](Index i) { return load_pack<Width>(column + locate(reduced, i).at[0]); },
      [&](Pack<Input, Width> pack, Index i) {
#pragma unroll
        for (int k = 0; k < Width; ++k) totals[k] = op.combine(totals[k], op.lift(pack.v[k], i));
      });

  // Each round, the upper half of the remaining rows hands its totals down through slots that no other round uses.
#pragma nounroll
  for (uint half_rows = rows / 2; half_rows > 0; half_rows /= 2) {
    if (row >= half_rows && row < 2 * half_rows) {
#pragma unroll
      for (int k = 0; k < Width; ++k) scratch[k * kTeamGroupSize + tid] = totals[k];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (row < half_rows) {
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        totals[k] = op.combine(totals[k], scratch[k * kTeamGroupSize + tid + half_rows * columns]);
      }
    }
  }
  if (!active || row != 0) return;
#pragma unroll
  for (int k = 0; k < Width; ++k) {
    write_result(op, {first, second, partials}, params, kept, Index(output + k), group.z, totals[k]);
  }
}
