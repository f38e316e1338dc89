// The scan kernels: inclusive prefixes of a reducer from reducers.h.
//
// Threadgroups cannot rely on one another to make progress, so none waits for another. Each chunk but the first starts
// from a carry, an accumulator that earlier launches computed: `carries` is [outer, chunks - 1, inner]. The output may
// be the input.

#include "kernels/common/team.h"
#include "kernels/reduce/scan_params.h"
#include "kernels/reduce/scanners.h"

// Stores results[0] to results[N - 1] at `at`, in one access.
template <int N, typename Op, typename Result>
void store_results(Op op, device typename Op::T* output, device long* indices, ulong at, thread const Result* results) {
  Pack<typename Op::T, N> values;
#pragma unroll
  for (int k = 0; k < N; ++k) values.v[k] = op.output(results[k]);
  store_pack<N>(output + at, values);
  if constexpr (Op::kStoresIndices) {
    Pack<long, N> picked;
#pragma unroll
    for (int k = 0; k < N; ++k) picked.v[k] = results[k].index;
    store_pack<N>(indices + at, picked);
  }
}

// A team of at most one SIMD group scans a chunk, without barriers. Width > 1 needs aligned tensors; chunks may still
// begin and end inside a pack.
template <template <typename...> class Reducer, typename Element, bool Merges, int Width, typename Index,
          typename Op = scanner_t<Reducer<Element, Element>, Merges>, typename T = typename Op::T>
kernel void scan_rows(device const T* input, device T* output, device long* indices,
                      device const typename Op::Total* carries, constant ScanParams& params,
                      uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Total = typename Op::Total;
  const Op op{};
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const bool active = team.index < Index(params.workers);
  const Index row = team.index / params.chunks;
  const Index chunk = team.index % params.chunks;
  const Index skipped = chunk * Index(params.chunk_length);
  const Index begin = active ? row * Index(params.length) + skipped : 0;
  const Index end = active ? begin + min(Index(params.chunk_length), Index(params.length) - skipped) : 0;
  const auto is_inside = [&](Index at, Index count) { return at >= begin && at + count <= end; };
  const auto fetch = [&](Index at) {
    if (is_inside(at, Width)) return load_pack<Width>(input + at);
    Pack<T, Width> pack;
#pragma unroll
    for (int k = 0; k < Width; ++k) pack.v[k] = is_inside(at + k, 1) ? load(input + at + k) : op.padding();
    return pack;
  };

  Total carry = op.identity();
  if (active && chunk > 0) carry = carries[row * (params.chunks - 1) + chunk - 1];
  const uint last_lane = (team.first + team.size - 1) % simd_width();
  const Index step = team.size * Width;
  Index at = begin / Width * Width + team.member * Width;
  Pack<T, Width> next = fetch(at);
  // Every team takes the same number of rounds, so that the shuffles are uniform.
  const bool ragged = (params.length | params.chunk_length) % Width != 0;
  for (Index done = 0; done < Index(params.chunk_length) + (ragged ? Width - 1 : 0); done += step, at += step) {
    const long position = long(at) - long(begin - skipped);
    const auto run = op.template scan_run<Width>(next, position);
    next = fetch(at + step);

    // A Kogge-Stone scan of the lanes' totals.
    Total through = run.total;
#pragma unroll
    for (uint distance = 1; distance < 64; distance *= 2) {
      if (distance < simd_width() && distance < team.size) {
        const Total lower = shuffle_words(through, [=](uint word) { return simd_shuffle_up(word, distance); });
        if (team.member >= distance) through = op.combine_runs(lower, through);
      }
    }
    const Total lower = shuffle_words(through, [](uint word) { return simd_shuffle_up(word, 1); });
    const Total before = team.member == 0 ? carry : op.combine(carry, lower);
    carry = op.combine(carry, shuffle_words(through, [=](uint word) { return simd_shuffle(word, last_lane); }));

    const auto results = op.finish(before, run);
    if (is_inside(at, Width)) {
      store_results<Width>(op, output, indices, at, results.v);
    } else {
#pragma unroll
      for (int k = 0; k < Width; ++k) {
        if (is_inside(at + k, 1)) store_results<1>(op, output, indices, at + k, results.v + k);
      }
    }
  }
}

// A thread scans a chunk of Width adjacent columns.
template <template <typename...> class Reducer, typename Element, bool Merges, int Width, typename Index,
          typename Op = scanner_t<Reducer<Element, Element>, Merges>, typename T = typename Op::T>
kernel void scan_columns(device const T* input, device T* output, device long* indices,
                         device const typename Op::Total* carries, constant ScanParams& params,
                         uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  constexpr int kAhead = 4;
  const Op op{};
  const Index worker = flat_group<Index>(group) * kTeamGroupSize + tid;
  if (worker >= Index(params.workers)) return;
  const Index inner = params.inner;
  const Index column = worker % (inner / Width) * Width;
  const Index chunk = worker / (inner / Width) % params.chunks;
  const Index outer = worker / (inner / Width) / params.chunks;
  const Index skipped = chunk * Index(params.chunk_length);
  const Index count = min(Index(params.chunk_length), Index(params.length) - skipped);
  const Index begin = (outer * Index(params.length) + skipped) * inner + column;
  const Index carried = (outer * (params.chunks - 1) + chunk - 1) * inner + column;

  typename Op::Total totals[Width];
#pragma unroll
  for (int k = 0; k < Width; ++k) {
    totals[k] = op.identity();
    if (chunk > 0) totals[k] = carries[carried + k];
  }
  for (Index i = 0; i < count; i += kAhead) {
    Pack<T, Width> packs[kAhead];
#pragma unroll
    for (int j = 0; j < kAhead; ++j) packs[j] = load_pack<Width>(input + begin + min(i + j, count - 1) * inner);
    typename Op::Result results[kAhead][Width];
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      Batch<T, kAhead> values;
#pragma unroll
      for (int j = 0; j < kAhead; ++j) values.v[j] = packs[j].v[k];
      const auto scanned = op.advance(totals[k], values, skipped + i);
#pragma unroll
      for (int j = 0; j < kAhead; ++j) results[j][k] = scanned.v[j];
    }
#pragma unroll
    for (int j = 0; j < kAhead; ++j) {
      if (i + j < count) store_results<Width>(op, output, indices, begin + (i + j) * inner, results[j]);
    }
  }
}
