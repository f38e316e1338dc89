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
  // For an op whose results are not one for each position of the loop, in order: the position of its own at each.
  c10::SmallVector<std::pair<int, Layout>, 6> maps = {};

  // That of an op with a result for each row.
  Layout row_map() const { return {{rows.length, rows.rows}, {0, 1}}; }
  const Layout* map_of(int index) const {
    const auto* found = std::ranges::find(maps, index, &std::pair<int, Layout>::first);
    return found != maps.end() ? &found->second : nullptr;
  }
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
