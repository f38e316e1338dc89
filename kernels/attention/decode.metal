// Flash decoding: attention for a few queries, which is bound by reading the keys and values. The keys are divided
// among threads, and among threadgroups too (split-K). Each keeps an online softmax, and those are merged.
#include "kernels/attention/common.h"

// One column of a softmax over some of the keys. partial_softmax_floats says how whole ones are stored.
struct PartialSoftmax {
  float output, max, sum;
};

template <typename Mask, typename Pointer>
PartialSoftmax merge(Pointer partials, uint count, uint width, uint column) {
  PartialSoftmax merged{0, Softmax<Mask>::kLowest, 0};
  for (uint n = 0; n < count; ++n) merged.max = fmax(merged.max, partials[n * partial_softmax_floats(width) + width]);
  for (uint n = 0; n < count; ++n, partials += partial_softmax_floats(width)) {
    const float factor = Softmax<Mask>::weight(partials[width], merged.max);
    merged.output += factor * partials[column];
    merged.sum += factor * partials[width + 1];
  }
  return merged;
}

template <typename Mask, typename T>
void finish(device T* out, device float* logsumexp, constant AttentionParams& p, uint batch, uint head, uint query,
            uint column, PartialSoftmax merged) {
  row_of(out, p.out, batch, head, query)[column] = T(merged.output * Softmax<Mask>::inverse(merged.sum));
  if (column == 0) logsumexp[query_index(p, batch, head, query)] = Softmax<Mask>::logsumexp(merged.max, merged.sum);
}

// A threadgroup takes `Rows` of the queries that share a head of keys (axis x), one split of the keys (y) and one such
// head (z). `LanesPerKey` lanes share each key, and have `Unroll` keys in flight. With several splits, it writes
// `partials`.
template <typename T, typename Mask, uint HeadDim, uint Rows, uint LanesPerKey, uint Unroll, uint Threads, uint Lanes>
kernel void attention_decode(device T* out, device float* logsumexp, device float* partials, device const T* query,
                             device const T* key, device const T* value, device const Mask* mask,
                             constant AttentionParams& p, constant uint& keys_per_split,
                             uint3 group [[threadgroup_position_in_grid]], uint3 groups [[threadgroups_per_grid]],
                             uint thread_index [[thread_index_in_threadgroup]]) {
  using S = Softmax<Mask>;
  constexpr uint kWidth = 16 / sizeof(T);
  constexpr uint kOwn = HeadDim / LanesPerKey;  // elements of a row in each lane
  constexpr uint kSimdgroups = Threads / Lanes;
  constexpr uint kKeysPerPass = Threads / LanesPerKey;
  constexpr uint kPartial = partial_softmax_floats(HeadDim);
  threadgroup float shared[Rows][kSimdgroups * kPartial];
  static_assert(sizeof(shared) == decode_threadgroup_bytes(HeadDim, Rows, kSimdgroups));

  const uint batch = group.z / p.key_heads, key_head = group.z % p.key_heads;
  const uint group_size = p.heads / p.key_heads;
  const uint rows = min(Rows, group_size * p.queries - group.x * Rows);
  const auto head_of = [&](uint r) { return key_head * group_size + (group.x * Rows + min(r, rows - 1)) / p.queries; };
  const auto query_of = [&](uint r) { return (group.x * Rows + min(r, rows - 1)) % p.queries; };
  const auto column_of = [&](uint n) {
    return (n / kWidth * LanesPerKey + thread_index % LanesPerKey) * kWidth + n % kWidth;
  };

  struct RowPart {
    Pack<uint, 4> packs[kOwn / kWidth];
    float at(uint n) const { return float(as_type<Pack<T, kWidth>>(packs[n / kWidth]).v[n % kWidth]); }
  };
  const auto load = [&](device const T* line, uint width) {
    RowPart part = {};
#pragma unroll
    for (uint n = 0; n < kOwn; n += kWidth) {
      if (column_of(n) < width) part.packs[n / kWidth] = *(device const Pack<uint, 4>*)(line + column_of(n));
    }
    return part;
  };

  RowPart queries[Rows];
  float outputs[Rows][kOwn] = {}, maxima[Rows], sums[Rows] = {};
#pragma unroll
  for (uint r = 0; r < Rows; ++r) {
    queries[r] = load(row_of(query, p.query, batch, head_of(r), query_of(r)), p.key_width);
    maxima[r] = S::kLowest;
  }

  const uint end = min(key_limit(p, p.queries - 1), (group.y + 1) * keys_per_split);
  for (uint first = group.y * keys_per_split; first < end; first += Unroll * kKeysPerPass) {
    const auto key_of = [&](uint b) { return first + b * kKeysPerPass + thread_index / LanesPerKey; };
    RowPart keys[Unroll], values[Unroll];
#pragma unroll
    for (uint b = 0; b < Unroll; ++b) {
      const bool is_real = key_of(b) < end;
      keys[b] = load(row_of(key, p.key, batch, key_head, key_of(b)), is_real ? p.key_width : 0);
      values[b] = load(row_of(value, p.value, batch, key_head, key_of(b)), is_real ? p.value_width : 0);
    }
#pragma unroll
    for (uint r = 0; r < Rows; ++r) {
      float scores[Unroll], max = maxima[r];
#pragma unroll
      for (uint b = 0; b < Unroll; ++b) {
        float product = 0;
#pragma unroll
        for (uint n = 0; n < kOwn; ++n) product += queries[r].at(n) * keys[b].at(n);
        product = lanes_reduce(product, LanesPerKey, [](float x, float y) { return x + y; });
        const float score = S::score(product, row_of(mask, p.mask, batch, head_of(r), 0), p, query_of(r), key_of(b));
        scores[b] = key_of(b) < min(end, key_limit(p, query_of(r))) ? score : -INFINITY;
        max = fmax(max, scores[b]);
      }
      const float factor = S::weight(maxima[r], max);
      maxima[r] = max;
      sums[r] *= factor;
#pragma unroll
      for (uint n = 0; n < kOwn; ++n) outputs[r][n] *= factor;
#pragma unroll
      for (uint b = 0; b < Unroll; ++b) {
        const float weight = S::weight(scores[b], max);
        sums[r] += weight;
#pragma unroll
        for (uint n = 0; n < kOwn; ++n) outputs[r][n] += weight * values[b].at(n);
      }
    }
  }

#pragma unroll
  for (uint r = 0; r < Rows; ++r) {
    const float max = simd_max(maxima[r]);
    const float factor = S::weight(maxima[r], max);
    const auto reduce_to_shared = [&](uint column, float term) {
#pragma unroll
      for (uint distance = LanesPerKey; distance < Lanes; distance *= 2) term += simd_shuffle_xor(term, distance);
      if (thread_index % Lanes < (column < HeadDim ? LanesPerKey : 1))
        shared[r][thread_index / Lanes * kPartial + column] = term;
    };
#pragma unroll
    for (uint n = 0; n < kOwn; ++n) reduce_to_shared(column_of(n), outputs[r][n] * factor);
    reduce_to_shared(HeadDim + 1, sums[r] * factor);
    if (thread_index % Lanes == 0) shared[r][thread_index / Lanes * kPartial + HeadDim] = max;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

#pragma nounroll
  for (uint at = thread_index; at < rows * HeadDim; at += Threads) {
    const uint r = at / HeadDim, column = at % HeadDim;
    if (column >= p.value_width) continue;
    const PartialSoftmax merged = merge<Mask>(&shared[r][0], kSimdgroups, HeadDim, column);
    if (groups.y == 1) {
      finish<Mask>(out, logsumexp, p, batch, head_of(r), query_of(r), column, merged);
      continue;
    }
    device float* partial = partials + (query_index(p, batch, head_of(r), query_of(r)) * groups.y + group.y) *
                                           partial_softmax_floats(p.value_width);
    partial[column] = merged.output;
    if (column < 2) partial[p.value_width + column] = column == 0 ? merged.max : merged.sum;
  }
}

// The grid is columns by queries by heads.
template <typename T, typename Mask>
kernel void attention_reduce_splits(device T* out, device float* logsumexp, device const float* partials,
                                    constant AttentionParams& p, constant uint& splits,
                                    uint3 at [[thread_position_in_grid]]) {
  const uint batch = at.z / p.heads, head = at.z % p.heads;
  partials += query_index(p, batch, head, at.y) * splits * partial_softmax_floats(p.value_width);
  finish<Mask>(out, logsumexp, p, batch, head, at.y, at.x, merge<Mask>(partials, splits, p.value_width, at.x));
}
