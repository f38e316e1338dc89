// The loops of the reduction kernels. Each is a template on a reducer (reducers.h), a loader (loaders.h) and an
// epilogue (epilogues.h).
//
// `kept` locates an output in each input and then in the two results; `reduced` locates one of its elements in each
// input. With few outputs, several threadgroups share each one, and a second launch merges their accumulators. The
// order of every operation is fixed, so results repeat bit for bit.
#pragma once

#include "kernels/common/team.h"
#include "kernels/reduce/epilogues.h"
#include "kernels/reduce/loaders.h"
#include "kernels/reduce/norms.h"

template <typename Op, typename Loader>
using reducer_t = select_t<Loader::kAccumulators, Merge<Op>, Op>;

// The inputs' offsets at the start of an output, plus those of one of its elements.
template <typename Index, int Inputs>
Located<Index, Inputs> element_offsets(Located<Index, Inputs + 2> output, Located<Index, Inputs> element) {
#pragma unroll
  for (int t = 0; t < Inputs; ++t) element.at[t] += output.at[t];
  return element;
}

// Adds the value in `lane` of each of a batch of fetches.
template <typename Op, typename A, typename Loader, typename Fetched, int N, typename Index>
A fold_lane(Op op, A total, Loader loader, Batch<Fetched, N> batch, int lane, Index first, Index step) {
  Batch<typename Op::Input, N> values;
#pragma unroll
  for (int k = 0; k < N; ++k) values.v[k] = loader.value(batch.v[k], lane);
  return fold<N>(op, total, values, first, step);
}

// A team member's share of a run of elements, of which the first `head` come before an aligned pack.
template <int Width, typename Index>
struct Run {
  Index head, length;
  Index start, step;

  Run(ulong first, Index length, Index start, Index step)
      : head(min(Index((0 - first) % Width), length)), length(length), start(start), step(step) {}

  Index packs() const { return (length - head) / Width; }

  // Calls `visit(position)` for the elements on either side of the aligned packs.
  template <typename Visit>
  void for_each_single(Visit visit) const {
#pragma nounroll
    for (Index i = start; i < length - packs() * Width; i += step) visit(i < head ? i : i + packs() * Width);
  }
};

// `offsets(position)` locates an element in the loader's inputs. Without `HasSingles` the run is whole packs.
template <bool HasSingles, typename Op, typename Loader, int Width, typename Index, typename Locate>
auto fold_run(Op op, Loader loader, Run<Width, Index> run, Locate offsets) {
  auto total = op.identity();
  read_ahead<(Width > 4 ? 2 : 4)>(
      run.start, run.packs(), run.step,
      [&](Index i) { return loader.template fetch<Width>(offsets(run.head + i * Width)); },
      [&](auto fetched, Index i) {
        Batch<typename Op::Input, Width> values;
#pragma unroll
        for (int k = 0; k < Width; ++k) values.v[k] = loader.value(fetched, k);
        total = fold<Width>(op, total, values, Index(run.head + i * Width));
      });
  if constexpr (HasSingles) {
    run.for_each_single([&](Index position) {
      total = fold_one(op, total, loader.value(loader.template fetch<1>(offsets(position)), 0), position);
    });
  }
  return total;
}

// A team reads along the reduced axes. For Width > 1 the first of them is dense, and either each of its runs is a whole
// number of aligned packs, or there is one run, which starts at the same place in a pack in every input.
template <typename Op, int Width, typename Loader, typename Epilogue, typename Index, int KeptRank, int ReducedRank>
void run_reduce_inner(Loader loader, Epilogue epilogue, constant ReduceParams& params,
                      constant Offsets<Index, KeptRank, Loader::kInputs + 2>& kept,
                      constant Offsets<Index, ReducedRank, Loader::kInputs>& reduced, uint3 group, uint tid) {
  using Reducer = reducer_t<Op, Loader>;
  constexpr int kInputs = Loader::kInputs;
  threadgroup TeamScratch<typename Op::Accumulator> scratch;
  const auto op = make_reducer<Reducer>(params.argument);
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const bool active = team.index < Index(params.outputs);
  const Index length = active ? Index(params.length) : 0;
  const Index start = group.z * team.size + team.member;
  const Index step = params.splits * team.size;
  const auto output = locate(kept, active ? team.index : 0);
  const auto offsets = [&](Index position) {
    Located<Index, kInputs> element;
#pragma unroll
    for (int t = 0; t < kInputs; ++t) element.at[t] = position;
    return element_offsets(output, Width > 1 && ReducedRank == 1 ? element : locate(reduced, position));
  };

  auto total = op.identity();
  if constexpr (Width == 1) {
    read_batches<4>(
        start, length, step, [&](Index i) { return loader.template fetch<1>(offsets(i)); },
        [&](auto batch, Index i) { total = fold_lane(op, total, loader, batch, 0, i, step); });
  } else {
    const Run<Width, Index> run(loader.first_index() + output.at[0], length, start, step);
    total = fold_run<ReducedRank == 1>(op, loader, run, offsets);
  }

  total = team_reduce(team, total, scratch, Combiner<Reducer>{op});
  if (!active || team.member != 0) return;
  epilogue.store(op, total, output.at[kInputs], output.at[kInputs + 1], group.z);
}

// Adjacent threads read adjacent outputs, Width of them each.
template <typename Op, int Width, typename Loader, typename Epilogue, typename Index, int KeptRank, int ReducedRank>
void run_reduce_outer(Loader loader, Epilogue epilogue, constant ReduceParams& params,
                      constant Offsets<Index, KeptRank, Loader::kInputs + 2>& kept,
                      constant Offsets<Index, ReducedRank, Loader::kInputs>& reduced, uint3 group, uint tid) {
  using Reducer = reducer_t<Op, Loader>;
  constexpr int kInputs = Loader::kInputs;
  threadgroup ColumnScratch<typename Op::Accumulator, Width> scratch;
  const auto op = make_reducer<Reducer>(params.argument);
  const Team<Index> team = join_column_team<Index>(params.team_size, group, tid);
  const Index number = team.index * Width;
  const bool active = number < Index(params.outputs);
  const auto output = locate(kept, active ? number : 0);
  const Index step = params.splits * team.size;

  typename Op::Accumulator totals[Width];
#pragma unroll
  for (int k = 0; k < Width; ++k) totals[k] = op.identity();
  read_batches<4>(
      Index(group.z * team.size + team.member), active ? Index(params.length) : 0, step,
      [&](Index i) { return loader.template fetch<Width>(element_offsets(output, locate(reduced, i))); },
      [&](auto batch, Index i) {
#pragma unroll
        for (int k = 0; k < Width; ++k) totals[k] = fold_lane(op, totals[k], loader, batch, k, i, step);
      });

  column_reduce(team, totals, scratch, Combiner<Reducer>{op});
  if (!active || team.member != 0) return;
#pragma unroll
  for (int k = 0; k < Width; ++k) {
    const auto place = locate(kept, Index(number + k));
    epilogue.store(op, totals[k], place.at[kInputs], place.at[kInputs + 1], group.z);
  }
}
