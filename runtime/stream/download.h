#pragma once

#include "runtime/stream/stream_state.h"

namespace ingot::detail {

// See Stream::download.
void download(StreamState& stream, void* destination, Span source);

}  // namespace ingot::detail
