// Fused attention and its gradients, in memory that is linear in the number of queries and keys.
#pragma once

#include "backend/aten.h"
#include "backend/device/random_source.h"

namespace ingot {

inline constexpr int64_t kMaxHeadDim = 256;

// The tensors are [batch, heads, length, width], not empty, and half, bfloat16 or float. The number of heads of `key`
// and `value` divides that of `query`.
struct Attention {
  Tensor query, key, value;
  Tensor mask;  // undefined, or added to the scores; it is float or has the query's dtype
  double scale;
  bool causal;
  double dropout;
  RandomSource random;
};

// `logsumexp` is contiguous, with a float for each query.
void attend(const Attention& attention, const Tensor& out, const Tensor& logsumexp);

// `query` may be undefined, and so may `key` and `value` together.
struct AttentionGradients {
  Tensor query, key, value;
};

void attend_backward(const Attention& attention, const Tensor& out, const Tensor& logsumexp, const Tensor& grad_out,
                     const AttentionGradients& gradients);

}  // namespace ingot
