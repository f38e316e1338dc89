#pragma once

#include <cstdint>

#include "runtime/command/command.h"

namespace ingot::detail {

// A batch is what one submission holds. Desktop drivers reset a GPU that spends seconds on one.
struct BatchLimits {
  static constexpr uint32_t kMaxCommands = 256;

  Work max_work;
  // A smaller piece of a dispatch would leave part of the device idle, and so finish no sooner.
  uint64_t min_piece_threads = 0;  // of one that is cut for its bytes
  uint64_t min_piece_groups = 0;   // of one that is cut for its arithmetic
};

// The most threadgroups along each axis that one piece of a dispatch may have, to stay about within the limits.
Uint3 max_groups_per_piece(Size3 grid, Size3 group, Work work, const BatchLimits& limits);

}  // namespace ingot::detail
