// What all attention kernels share: finding a head's rows, and the units of scores.
#pragma once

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
inline ulong query_number(const AttentionParams& p, uint batch, uint head, uint query) {
  return ulong(batch * p.heads + head) * p.queries + query;
}

// One past the last key that a query sees.
inline uint key_limit(const AttentionParams& p, uint query) {
  return p.causal ? min(query + 1, p.keys) : p.keys;
}

// Scores are kept as powers of 2, which saves a multiplication. Masked ones stay powers of e, because masks often hold
// the least float, which must not overflow.
template <typename Mask>
struct Score {
  static constexpr bool kMasked = !kSame<Mask, NoMask>;
  static constexpr float kPerNat = kMasked ? 1.0f : M_LOG2E_F;
  // Where a running maximum starts. Being finite, it gives hidden scores a weight of 0 rather than NaN.
  static constexpr float kLeast = -FLT_MAX;

  static float of(float product, device const Mask* mask, const AttentionParams& p, uint query, uint key) {
    if constexpr (kMasked) {
      const ulong at = ulong(min(query, p.queries - 1)) * p.mask.row + ulong(min(key, p.keys - 1)) * p.mask.column;
      return product * p.scale + float(mask[at]);
    } else {
      return product * (p.scale * kPerNat);
    }
  }

  // The same as `weight(of(...), peak)`, in one operation fewer.
  static float weight_of(float product, float peak, device const Mask* mask, const AttentionParams& p, uint query,
                         uint key) {
    if constexpr (kMasked) {
      return weight(of(product, mask, p, query, key), peak);
    } else {
      return fast::exp2(fast::fma(product, p.scale * kPerNat, -peak));
    }
  }

  static float weight(float score, float peak) { return fast::exp2((score - peak) * (M_LOG2E_F / kPerNat)); }

  // A row with every key hidden has a total of 0.
  static float logsumexp(float peak, float total) { return total == 0 ? 0.0f : peak * (1 / kPerNat) + log(total); }
  static float inverse(float total) { return total == 0 ? 0.0f : 1 / total; }
};
