// A barrier costs more than a small kernel, and a graph knows all its commands before the first one runs. So it can
// move a command up beside earlier ones that it does not depend on, where a stream would have to place another barrier.
#pragma once

#include <vector>

#include "runtime/graph/stream_capture.h"

namespace ingot::detail {

// Commands whose memory conflicts keep their order.
std::vector<CapturedCommand> order_for_fewer_barriers(std::vector<CapturedCommand> commands);

}  // namespace ingot::detail
