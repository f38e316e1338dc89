// The gradients of attention. One kernel sums over keys and one over queries, and each computes the weights again, so
// that every element has one writer and the result is repeatable.
#include "kernels/attention/matrix_blocks.h"
#include "kernels/attention/plain_blocks.h"

// For each query, out . grad_out: the mean of its weights' gradients, which softmax subtracts from each.
template <typename T>
kernel void attention_means(device float* means, device const T* out, device const T* grad_out,
                            constant AttentionParams& p, constant GradientStrides& g, constant uint& team_size,
                            uint3 group [[threadgroup_position_in_grid]],
                            uint thread_index [[thread_index_in_threadgroup]]) {
  constexpr uint kWidth = 16 / sizeof(T);
  const Team<ulong> team = join_team<ulong>(team_size, group, thread_index);
  const uint number = team.index / p.queries;
  const uint batch = number / p.heads, head = number % p.heads, query = team.index - ulong(number) * p.queries;
  float sum = 0;
  for (uint at = team.member * kWidth; at < p.value_width && batch < p.batch; at += team.size * kWidth) {
    const auto a = load_pack<kWidth>(row_of(out, p.out, batch, head, query) + at);
    const auto b = load_pack<kWidth>(row_of(grad_out, g.out, batch, head, query) + at);
#pragma unroll
    for (uint n = 0; n < kWidth; ++n) sum += float(a.v[n]) * float(b.v[n]);
  }
  sum = lanes_reduce(sum, team.size, [](float a, float b) { return a + b; });
  if (team.member == 0 && batch < p.batch) means[team.index] = sum;
}

// These are more than push constants hold, so the kernels copy `params` rather than fetch it again in every step.
#define BACKWARD_PARAMETERS                                                                           \
  device const T *grad_out, device const T *query, device const T *key, device const T *value,        \
      device const Mask *mask, device const float *logsumexp, device const float *means,              \
      constant AttentionParams &params, constant GradientStrides &g, constant DropoutParams &dropout, \
      constant RandomSequence &random, uint3 group [[threadgroup_position_in_grid]],                  \
      uint3 groups [[threadgroups_per_grid]], uint thread_index [[thread_index_in_threadgroup]]

template <typename Blocks, typename T, typename Mask, bool Drops>
kernel void attention_query_gradient(device T* grad_query, BACKWARD_PARAMETERS) {
  using S = Score<Mask>;
  const AttentionParams p = params;
  threadgroup typename Blocks::template Memory<2> memory;
  threadgroup KeptWeights<Blocks::kRows, Blocks::kStep, Blocks::kThreads> kept;
  const BlockPlace place(group, groups, p.heads);
  if (place.batch >= p.batch) return;
  const uint first = (groups.y - 1 - group.y) * Blocks::kRows;
  const uint count = p.queries - first;
  const ulong number = query_number(p, place.batch, place.head, first);
  const uint end = key_limit(p, first + min(count, Blocks::kRows) - 1);
  mask = row_of(mask, p.mask, place.batch, place.head, 0);

  const Blocks blocks{thread_index};
  auto stream = key_stream<Blocks>(key, value, p, place, thread_index);
  stream.read(0);
  float peaks[Blocks::kHigh], row_means[Blocks::kHigh];
#pragma unroll
  for (uint i = 0; i < Blocks::kHigh; ++i) {
    const ulong at = number + min(blocks.row(i), count - 1);
    peaks[i] = logsumexp[at] * S::kPerNat;
    row_means[i] = means[at];
  }
  const auto queries =
      blocks.hold(memory, 0, {row_of(query, p.query, place.batch, place.head, first), p.query.row, count, p.key_width});
  const auto grads = blocks.hold(
      memory, 1, {row_of(grad_out, g.out, place.batch, place.head, first), g.out.row, count, p.value_width});

  typename Blocks::Sums sums;
#pragma nounroll
  for (uint first_key = 0; first_key < end; first_key += Blocks::kStep) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    stream.fill(blocks, memory);
    if constexpr (Drops) kept.draw(p, dropout, random, number, first_key, thread_index);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    stream.read(first_key + Blocks::kStep);

    auto weights = blocks.dot(memory, queries, 0);
    weights.for_each([&](uint i, uint j, thread float& weight) {
      weight = S::weight_of(weight, peaks[i], mask, p, first + blocks.row(i), first_key + blocks.column(j));
    });
    hide_keys(blocks, weights, 0.0f, p, first, first_key);
    auto slopes = blocks.dot(memory, grads, 1);
    slopes.for_each([&](uint i, uint j, thread float& slope) {
      if constexpr (Drops) slope = kept.has(blocks.row(i), blocks.column(j)) ? slope * dropout.scale : 0.0f;
      slope = weights.v[i][j] * (slope - row_means[i]);
    });
    blocks.accumulate(memory, sums, slopes, 0);
  }
  blocks.write(memory, sums,
               {row_of(grad_query, g.query, place.batch, place.head, first), g.query.row, count, p.key_width},
               [&](uint) { return p.scale; });
}

// Rows of scores are keys here. Wide heads leave registers for only one gradient at a time.
template <typename Blocks, typename T, typename Mask, bool Drops, bool OfKeys, bool OfValues>
kernel void attention_key_gradients(device T* grad_key, device T* grad_value, BACKWARD_PARAMETERS) {
  using S = Score<Mask>;
  const AttentionParams p = params;
  threadgroup typename Blocks::template Memory<OfKeys ? 2 : 1> memory;
  threadgroup KeptWeights<Blocks::kStep, Blocks::kRows, Blocks::kThreads> kept;
  threadgroup Pack<float, Blocks::kStep> peaks, query_means;
  static_assert(Blocks::kStep <= Blocks::kThreads);
  const BlockPlace place(group, groups, p.key_heads);
  if (place.batch >= p.batch) return;
  const uint first = group.y * Blocks::kRows;
  const uint count = p.keys - first;
  const uint begin = p.causal ? first : 0;
  const uint sharing = p.heads / p.key_heads;

  // For the head that the steps are in.
  uint head = place.head * sharing;
  ulong number = query_number(p, place.batch, head, 0);
  const auto query_stream = [&]() -> Stream<Blocks, T> {
    return {{row_of(query, params.query, place.batch, head, 0), p.query.row, p.queries, p.key_width},
            {row_of(grad_out, g.out, place.batch, head, 0), g.out.row, p.queries, p.value_width},
            thread_index};
  };
  auto stream = query_stream();
  float own_logsumexp, own_mean;  // of the step's query with this thread's index
  const auto read = [&](uint from) {
    const ulong at = number + min(from + thread_index % Blocks::kStep, p.queries - 1);
    stream.read(from);
    own_logsumexp = logsumexp[at];
    own_mean = means[at];
  };
  read(begin);

  const Blocks blocks{thread_index};
  const auto keys =
      blocks.hold(memory, 0, {row_of(key, p.key, place.batch, place.head, first), p.key.row, count, p.key_width});
  typename Blocks::Held values;
  if constexpr (OfKeys) {
    values = blocks.hold(memory, 1,
                         {row_of(value, p.value, place.batch, place.head, first), p.value.row, count, p.value_width});
  }

  typename Blocks::Sums key_sums, value_sums;
  const auto step = [&](uint first_query) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    stream.fill(blocks, memory);
    if (thread_index < Blocks::kStep) {
      // The rows past the end get no weight.
      const bool exists = first_query + thread_index < p.queries;
      peaks.v[thread_index] = exists ? own_logsumexp * S::kPerNat : INFINITY;
      query_means.v[thread_index] = exists ? own_mean : 0.0f;
    }
    if constexpr (Drops) kept.draw(p, dropout, random, number + first_query, first, thread_index);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    read(first_query + Blocks::kStep);

    auto weights = blocks.dot(memory, keys, 0);
    device const Mask* head_mask = row_of(mask, p.mask, place.batch, head, 0);
    weights.for_each([&](uint i, uint j, thread float& weight) {
      weight = S::weight_of(weight, peaks.v[blocks.column(j)], head_mask, p, first_query + blocks.column(j),
                            first + blocks.row(i));
    });
    if (p.causal && first_query < first + Blocks::kRows) {
      weights.for_each([&](uint i, uint j, thread float& weight) {
        weight = first + blocks.row(i) <= first_query + blocks.column(j) ? weight : 0.0f;
      });
    }
    if constexpr (OfKeys) {
      auto slopes = blocks.dot(memory, values, 1);
      slopes.for_each([&](uint i, uint j, thread float& slope) {
        if constexpr (Drops) slope = kept.has(blocks.column(j), blocks.row(i)) ? slope * dropout.scale : 0.0f;
        slope = weights.v[i][j] * (slope - query_means.v[blocks.column(j)]);
      });
      blocks.accumulate(memory, key_sums, slopes, 0);
    }
    if constexpr (OfValues) {
      if constexpr (Drops) {
        weights.for_each([&](uint i, uint j, thread float& weight) {
          weight = kept.has(blocks.column(j), blocks.row(i)) ? weight : 0.0f;
        });
      }
      blocks.accumulate(memory, value_sums, weights, 1);
    }
  };
  // Leaving this loop anywhere but at its top makes lavapipe three times slower.
#pragma nounroll
  for (uint heads_left = sharing; heads_left > 0; --heads_left) {
#pragma nounroll
    for (uint first_query = begin; first_query < p.queries; first_query += Blocks::kStep) step(first_query);
    if (heads_left > 1) {
      ++head;
      number += p.queries;
      stream = query_stream();
      read(begin);
    }
  }

  if constexpr (OfKeys) {
    blocks.write(memory, key_sums,
                 {row_of(grad_key, g.key, place.batch, place.head, first), g.key.row, count, p.key_width},
                 [&](uint) { return p.scale; });
  }
  if constexpr (OfValues) {
    blocks.write(memory, value_sums,
                 {row_of(grad_value, g.value, place.batch, place.head, first), g.value.row, count, p.value_width},
                 [&](uint) { return Drops ? dropout.scale : 1.0f; });
  }
}
