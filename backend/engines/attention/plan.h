// Chooses how attention is cut into blocks (kernels/attention/blocks.h), from the device's features and the head size.
#pragma once

#include <string>

#include "backend/aten.h"

namespace ingot {

struct Blocks {
  std::string type;  // in Metal, such as "PlainBlocks<float, 64, 64, 32, 4, 8, true, 4>"
  int64_t rows, threads;
};

struct AttentionPlan {
  Blocks forward, query_gradient, key_gradients;
  bool has_room_for_both;  // whether one launch makes the gradients of keys and values
};

// The size that rows of this width are padded to in a kernel.
int64_t padded_head(int64_t width);

// Never freed, so the types can be template arguments. The first call for a 16-bit dtype may wait for the device.
const AttentionPlan& plan_attention(ScalarType dtype, int64_t head);

}  // namespace ingot
