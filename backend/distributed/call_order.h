// Gloo pairs the ranks' collectives by the order in which each rank starts them. Ours can start only when the device
// has delivered their data, which streams do in any order, so those of one process group take turns.
#pragma once

#include <functional>

#include "runtime/stream.h"

namespace ingot {

// Runs `start` in the background, after the earlier ones of `group` and the work that `stream`, if any, has by now.
void start_in_order(const void* group, Stream* stream, std::function<void()> start);

bool has_queued_calls(const void* group);
void wait_for_queued_calls(const void* group);

}  // namespace ingot
