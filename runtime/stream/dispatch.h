#pragma once

#include <optional>

#include "runtime/stream/stream_state.h"

namespace ingot::detail {

// Checks the bindings against the kernel and records the launches that run exactly `grid` threads, as
// format/kernel.h lays down. The caller holds the stream's lock.
void dispatch(StreamState& stream, Bindings& bindings, Size3 grid, std::optional<Size3> group);

}  // namespace ingot::detail
