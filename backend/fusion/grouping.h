// Chooses which of a window's ops share a kernel. A group runs where its last op, the root, stood; the others sink to
// it.
#pragma once

#include <c10/util/FunctionRef.h>

#include "backend/fusion/chain.h"
#include "backend/fusion/op.h"

namespace ingot::fusion {

struct Group {
  Loop loop = Loop::Flat;
  int root = 0;
  int64_t count = 0;  // the positions of its loop
  RowShape rows;      // of Loop::Rows
  Mask members = 0;
  std::array<Mask, Node::kMaxOutputs> storing = {};  // for each output, the members that must write it to memory
};

// What became of a group that was offered.
enum class Verdict : uint8_t {
  Fused,
  Waiting,     // its ops run plain for now
  Impossible,  // fewer of them may fuse
};

// Offers groups from the last root to the first. Running each fused one at its root, and all other ops in their places,
// leaves the same values in all memory that can still be read.
void form_groups(std::span<const Op> ops, const Buffers& buffers, c10::function_ref<Verdict(const Group&)> offer);

}  // namespace ingot::fusion
