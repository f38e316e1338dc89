// What all attention kernels share: finding a head's rows, and the arithmetic of softmax.
#pragma once

#include "kernels/attention/geometry.h"
#include "kernels/attention/params.h"
#include "kernels/common/numeric.h"
#include "kernels/common/team.h"

// Stands for the mask's dtype.
struct NoMask {};

template <typename Pointer>
Pointer row_of(Pointer tensor, const HeadStrides& strides, uint batch, uint head, uint row) {
  return tensor + (batch * strides.batch + head * strides.head + ulong(row) * strides.row);
}

// Where a query lies in a contiguous tensor [batch, heads, queries].
inline ulong query_index(const AttentionParams& p, uint batch, uint head, uint query) {
  return ulong(batch * p.heads + head) * p.queries + query;
}

// One past the last key that a query sees.
inline uint key_limit(const AttentionParams& p, uint query) {
  return p.causal ? min(query + 1, p.keys) : p.keys;
}

// A product is q . k, before it is scaled.
template <typename Mask>
struct Softmax {
  static constexpr bool kMasked = !kSame<Mask, NoMask>;
  // Where a running maximum starts. Being finite, it gives masked scores a weight of 0 rather than NaN.
  static constexpr float kLowest = -FLT_MAX;

  // The forward pass keeps scores in base 2, which saves a multiplication. With a mask they stay in base e, because
  // masks often hold the lowest float, which must not overflow.
  static constexpr float kScorePerNat = kMasked ? 1.0f : M_LOG2E_F;

  static float score(float product, device const Mask* mask, const AttentionParams& p, uint query, uint key) {
    if constexpr (kMasked) {
      return product * p.scale + mask_at(mask, p, query, key);
    } else {
      return product * (p.scale * kScorePerNat);
    }
  }

  static float weight(float score, float max) { return fast::exp2((score - max) * (M_LOG2E_F / kScorePerNat)); }

  // A row with every key masked has a sum of 0.
  static float logsumexp(float max, float sum) { return sum == 0 ? 0.0f : max * (1 / kScorePerNat) + log(sum); }
  static float inverse(float sum) { return sum == 0 ? 0.0f : 1 / sum; }

  // The backward kernels must agree on a logit to the last bit, which may be worth many nats. So it is the product
  // itself, or one explicit fma that no driver can contract differently in two kernels.
  static float logit(float product, device const Mask* mask, const AttentionParams& p, uint query, uint key) {
    if constexpr (kMasked) {
      return fast::fma(product, p.scale, mask_at(mask, p, query, key));
    } else {
      return product;
    }
  }

  static float nats_per_logit(const AttentionParams& p) { return kMasked ? 1.0f : p.scale; }
  static float log2_per_logit(const AttentionParams& p) { return nats_per_logit(p) * M_LOG2E_F; }

  // See RowStatistics. The subtraction comes first because it is exact for the logits that matter.
  static float probability(float logit, float shift, float log2_sum, const AttentionParams& p) {
    return fast::exp2(fast::fma(logit - shift, log2_per_logit(p), -log2_sum));
  }

 private:
  static float mask_at(device const Mask* mask, const AttentionParams& p, uint query, uint key) {
    return float(mask[ulong(min(query, p.queries - 1)) * p.mask.row + ulong(min(key, p.keys - 1)) * p.mask.column]);
  }
};
