// List scheduling for graphs. A barrier costs more than a small kernel, and a graph knows all its commands before the
// first one runs. So it can hoist a command beside earlier ones that it does not depend on, and share their barrier.
#pragma once

#include <span>
#include <vector>

#include "runtime/command/command.h"

namespace ingot::detail {

// Commands whose memory conflicts keep their order.
std::vector<const Command*> reorder_for_fewer_barriers(std::span<const Command> commands);

}  // namespace ingot::detail
