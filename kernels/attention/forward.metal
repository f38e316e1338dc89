// FlashAttention's forward pass: a threadgroup takes a block of queries past all the keys that they see, with an online
// softmax.
#include "kernels/attention/matrix_blocks.h"
#include "kernels/attention/plain_blocks.h"

template <typename Blocks, typename T, typename Mask, bool Drops>
kernel void attention_forward(device T* out, device float* logsumexp, device const T* query, device const T* key,
                              device const T* value, device const Mask* mask, constant AttentionParams& p,
                              constant DropoutParams& dropout, constant RandomSequence& random,
                              uint3 group [[threadgroup_position_in_grid]], uint3 groups [[threadgroups_per_grid]],
                              uint thread_index [[thread_index_in_threadgroup]]) {
  using S = Softmax<Mask>;
  constexpr uint kTM = Blocks::kTM;
  threadgroup typename Blocks::template Memory<1> memory;
  threadgroup DropoutMask<Blocks::kBM, Blocks::kBN, Blocks::kThreads> kept;
  const HeadIndex place(group, groups, p.heads);
  if (place.batch >= p.batch) return;
  const QueryBlock<Blocks::kBM> block(place, group, groups, p);
  mask = row_of(mask, p.mask, place.batch, place.head, 0);

  const Blocks blocks{thread_index};
  auto stream = key_stream<Blocks>(key, value, p, place, thread_index);
  stream.load(0);
  const auto queries = blocks.hold(memory, 0, block.rows(query, p.query, p.key_width));

  typename Blocks::Sums outputs;
  float maxima[kTM], sums[kTM] = {}, factors[kTM];
#pragma unroll
  for (uint i = 0; i < kTM; ++i) maxima[i] = S::kLowest;

#pragma nounroll
  for (uint first_key = 0; first_key < block.key_end; first_key += Blocks::kBN) {
    begin_key_step<Drops>(blocks, stream, memory, kept, p, dropout, random, block.index, first_key);
    auto scores = blocks.dot(memory, queries, 0);
    scores.for_each([&](uint i, uint j, thread float& score) {
      score = S::score(score, mask, p, block.first + blocks.row(i), first_key + blocks.column(j));
    });
    hide_keys(blocks, scores, -INFINITY, p, block.first, first_key);
#pragma unroll
    for (uint i = 0; i < kTM; ++i) {
      const float max = row_max(blocks, scores, i, maxima[i]);
      factors[i] = S::weight(maxima[i], max);
      sums[i] *= factors[i];
      maxima[i] = max;
    }
    scores.for_each([&](uint i, uint j, thread float& score) {
      score = S::weight(score, maxima[i]);
      sums[i] += score;
      if constexpr (Drops) score = kept.keeps(blocks.row(i), blocks.column(j)) ? score : 0.0f;
    });
    outputs.scale(factors);
    blocks.accumulate(memory, outputs, scores, 1);
  }

#pragma unroll
  for (uint i = 0; i < kTM; ++i) {
    const float sum = row_sum(blocks, sums[i]);
    factors[i] = S::inverse(sum) * (Drops ? dropout.scale : 1.0f);
    if (blocks.column(0) == 0 && blocks.row(i) < block.count) {
      logsumexp[block.index + blocks.row(i)] = S::logsumexp(maxima[i], sum);
    }
  }
  blocks.write(memory, outputs, block.rows(out, p.out, p.value_width), [&](uint i) { return factors[i]; });
}
