// Copies, fills and uploads. Stream describes those that it has too.
#pragma once

#include <optional>

#include "runtime/stream/stream_state.h"

namespace ingot::detail {

// Fails unless one allocation holds the whole span.
Location locate(StreamState& stream, Span span, const char* op);
// Where the device sees `size` bytes at `pointer`, if they are pinned. They are then kept from reuse.
std::optional<Span> claim_pinned(StreamState& stream, const void* pointer, uint64_t size);
// The caller holds the stream's lock.
void record_copy(StreamState& stream, Location to, Location from, uint64_t size);

void copy(StreamState& stream, Span destination, Span source);
void fill(StreamState& stream, Span destination, uint8_t value);
// A graph that is capturing keeps a copy of the bytes.
void upload(StreamState& stream, Span destination, const void* source);

}  // namespace ingot::detail
