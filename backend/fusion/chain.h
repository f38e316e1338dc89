// Everything that a fused kernel's source depends on, and so its key. No shape or scalar is part of it.
#pragma once

#include <c10/util/SmallVector.h>

#include "backend/fusion/node.h"
#include "kernels/common/elementwise_rows.h"
#include "runtime/kernel.h"

namespace ingot::fusion {

// The kernel that a chain is fused into.
enum class Loop : uint8_t {
  Flat,       // the pointwise one
  Reduction,  // that of its last node, whose loader the others become
  Rows,       // one whose teams reduce a row, and go on with the result
  Lists,      // the multi-tensor one
  Epilogue,   // that of its first node
};

struct Chain {
  static constexpr int kMaxNodes = 24;
  static constexpr size_t kMaxScalars = 24;

  // One of the kernel's tensors or lists.
  struct Slot {
    ScalarType dtype;
    AccessPattern pattern;
    bool is_output;
    bool operator==(const Slot&) const = default;
  };

  // The choices of a ChunkPlan.
  struct Shape {
    Loop loop;
    uint8_t rank = 0;
    uint8_t chunk = 1;
    bool is_interleaved = false;
    bool is_wide = false;
    bool is_in_order = false;
    bool has_whole_packs = false;
    int8_t device = 0;
    bool operator==(const Shape&) const = default;
  };

  Shape shape;
  Kernel* host = nullptr;  // the plain kernel of a Loop::Reduction or a Loop::Epilogue
  c10::SmallVector<Slot, 16> slots = {};
  c10::SmallVector<Node, 12> nodes = {};

  bool operator==(const Chain& other) const {
    return shape == other.shape && host == other.host && std::ranges::equal(slots, other.slots) &&
           std::ranges::equal(nodes, other.nodes);
  }
};

}  // namespace ingot::fusion
