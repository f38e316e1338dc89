// Reductions of what a chain of ops computes. They run the loops of the plain kernels, so they sum in the same order.
#pragma once

#include "kernels/fusion/chain.h"
#include "kernels/reduce/passes.h"

namespace engine {

// Runs `stage(Width, chunk)` for the elements from a position in the iteration. Unless the rows are `WholePacks`, a
// pack may lie in two of them.
template <int Rank, bool WholePacks, int Tensors, typename Stage>
struct AtPosition {
  constant Rows<uint, Tensors>& rows;
  constant RowOffsets<uint, Rank, Tensors>& outer;
  Stage stage;

  template <int N>
  auto operator()(Width<N> width, uint position) const {
    if constexpr (WholePacks || N == 1) {
      return stage(width, chunk_at<Rank>(rows, outer, position));
    } else {
      Pack<remove_reference_t<decltype((*this)(Width<1>(), 0).v[0])>, N> values;
#pragma unroll
      for (int k = 0; k < N; ++k) values.v[k] = (*this)(Width<1>(), position + k).v[0];
      return values;
    }
  }
};

template <int Rank, bool WholePacks, int Tensors, typename Stage>
AtPosition<Rank, WholePacks, Tensors, Stage> at_position(constant Rows<uint, Tensors>& rows,
                                                         constant RowOffsets<uint, Rank, Tensors>& outer, Stage stage) {
  return {rows, outer, stage};
}

// The loader (kernels/reduce/loaders.h) of a dense, aligned tensor that is computed in place of being read.
template <typename Compute>
struct LoadChain {
  static constexpr int kInputs = 1;
  static constexpr bool kAccumulators = false;

  Compute compute;

  ulong first_index() const { return 0; }
  template <int N>
  auto fetch(Located<uint, 1> offsets) const {
    return compute(Width<N>(), offsets.at[0]);
  }
  template <typename T, int N>
  T value(Pack<T, N> fetched, int k) const {
    return element(fetched, k);
  }
};

template <typename Compute>
LoadChain<Compute> load_chain(Compute compute) {
  return {compute};
}

// The team that reduces a row, and then goes over it again with the result.
struct RowTeam {
  Team<uint> team;
  uint first;   // its row's position
  uint length;  // 0 for a team past the last row

  RowTeam(constant ReduceParams& params, uint3 group, uint tid) : team(join_team<uint>(params.team_size, group, tid)) {
    const bool active = team.index < uint(params.outputs);
    length = active ? uint(params.length) : 0;
    first = active ? team.index * length : 0;
  }

  bool leads() const { return length != 0 && team.member == 0; }

  // Every member gets the two results that the leader would store.
  template <typename Op, int N, typename Compute>
  auto reduce(constant ReduceParams& params, threadgroup TeamScratch<typename Op::Accumulator>& scratch,
              Compute compute) const {
    const Op op = make_reducer<Op>(params.argument);
    auto total = fold_run<true>(op, load_chain(compute), run<N>(),
                                [&](uint position) { return Located<uint, 1>{{first + position}}; });
    total = team_reduce(team, total, scratch, Combiner<Op>{op});
    const uint leader = team.first % simd_width();
    total = shuffle_words(total, [=](uint word) { return simd_shuffle(word, leader); });
    return Pair<Pack<typename Op::Output, 1>, Pack<typename Op::Second, 1>>{{{op.result(total)}}, {{op.second(total)}}};
  }

  template <int N, typename Visit>
  void for_each(Visit visit) const {
    const Run<N, uint> own = run<N>();
    for (uint i = own.start; i < own.packs(); i += own.step) visit(Width<N>(), first + own.head + i * N);
    own.for_each_single([&](uint position) { visit(Width<1>(), first + position); });
  }

 private:
  template <int N>
  Run<N, uint> run() const {
    return {first, length, team.member, team.size};
  }
};

}  // namespace engine
