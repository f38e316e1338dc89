// Attention whose heads are too wide for the fused kernels' registers, as an image decoder's are. It is matrix products
// and softmax on a band of queries at a time, so memory stays linear. It has no dropout.
#pragma once

#include "backend/engines/attention/attention.h"

namespace ingot {

inline bool has_wide_heads(const Attention& attention) {
  return attention.query.size(3) > kMaxHeadDim || attention.value.size(3) > kMaxHeadDim;
}

void attend_in_bands(const Attention& attention, const Tensor& out, const Tensor& logsumexp);
void attend_in_bands_backward(const Attention& attention, const Tensor& grad_out, const AttentionGradients& gradients);

}  // namespace ingot
