#pragma once

#include <c10/core/Allocator.h>

#include "backend/aten.h"
#include "runtime/span.h"

namespace ingot {

// Allocates memory that is pinned for the current device, so that copies to and from that device are asynchronous.
c10::Allocator& host_allocator();

bool is_pinned(const void* pointer);

// A view of `host` as a tensor of the current device, given the bytes that it spans. Undefined unless they are that
// device's pinned memory, which is then not reused before the current stream has finished with it.
Tensor map_pinned(const Tensor& host, Span bytes);

}  // namespace ingot
