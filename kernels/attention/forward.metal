// Attention with a running softmax: a threadgroup takes a block of queries past all the keys that they see.
#include "kernels/attention/matrix_blocks.h"
#include "kernels/attention/plain_blocks.h"

template <typename Blocks, typename T, typename Mask, bool Drops>
kernel void attention_forward(device T* out, device float* logsumexp, device const T* query, device const T* key,
                              device const T* value, device const Mask* mask, constant AttentionParams& p,
                              constant DropoutParams& dropout, constant RandomSequence& random,
                              uint3 group [[threadgroup_position_in_grid]], uint3 groups [[threadgroups_per_grid]],
                              uint thread_index [[thread_index_in_threadgroup]]) {
  using S = Score<Mask>;
  constexpr uint kHigh = Blocks::kHigh;
  threadgroup typename Blocks::template Memory<1> memory;
  threadgroup KeptWeights<Blocks::kRows, Blocks::kStep, Blocks::kThreads> kept;
  const BlockPlace place(group, groups, p.heads);
  if (place.batch >= p.batch) return;
  const uint first = (groups.y - 1 - group.y) * Blocks::kRows;  // the last queries see the most keys, so they go first
  const uint count = p.queries - first;
  const ulong number = query_number(p, place.batch, place.head, first);
  const uint end = key_limit(p, first + min(count, Blocks::kRows) - 1);
  mask = row_of(mask, p.mask, place.batch, place.head, 0);

  const Blocks blocks{thread_index};
  auto stream = key_stream<Blocks>(key, value, p, place, thread_index);
  stream.read(0);
  const auto queries =
      blocks.hold(memory, 0, {row_of(query, p.query, place.batch, place.head, first), p.query.row, count, p.key_width});

  typename Blocks::Sums sums;
  float peaks[kHigh], totals[kHigh] = {}, factors[kHigh];
#pragma unroll
  for (uint i = 0; i < kHigh; ++i) peaks[i] = S::kLeast;

#pragma nounroll
  for (uint first_key = 0; first_key < end; first_key += Blocks::kStep) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    stream.fill(blocks, memory);
    if constexpr (Drops) kept.draw(p, dropout, random, number, first_key, thread_index);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    stream.read(first_key + Blocks::kStep);

    auto scores = blocks.dot(memory, queries, 0);
    scores.for_each([&](uint i, uint j, thread float& score) {
      score = S::of(score, mask, p, first + blocks.row(i), first_key + blocks.column(j));
    });
    hide_keys(blocks, scores, -INFINITY, p, first, first_key);
#pragma unroll
    for (uint i = 0; i < kHigh; ++i) {
      float peak = peaks[i];
#pragma unroll
      for (uint j = 0; j < Blocks::kWide; ++j) peak = fmax(peak, scores.v[i][j]);
      peak = blocks.reduce_row(peak, [](float a, float b) { return fmax(a, b); });
      factors[i] = S::weight(peaks[i], peak);
      totals[i] *= factors[i];
      peaks[i] = peak;
    }
    scores.for_each([&](uint i, uint j, thread float& score) {
      score = S::weight(score, peaks[i]);
      totals[i] += score;
      if constexpr (Drops) score = kept.has(blocks.row(i), blocks.column(j)) ? score : 0.0f;
    });
    sums.scale(factors);
    blocks.accumulate(memory, sums, scores, 1);
  }

#pragma unroll
  for (uint i = 0; i < kHigh; ++i) {
    const float total = blocks.reduce_row(totals[i], [](float a, float b) { return a + b; });
    factors[i] = S::inverse(total) * (Drops ? dropout.scale : 1.0f);
    if (blocks.column(0) == 0 && blocks.row(i) < count) {
      logsumexp[number + blocks.row(i)] = S::logsumexp(peaks[i], total);
    }
  }
  blocks.write(memory, sums, {row_of(out, p.out, place.batch, place.head, first), p.out.row, count, p.value_width},
               [&](uint i) { return factors[i]; });
}
