// A device that is a CPU runs a transfer command as memcpy or memset, where a kernel stores one lane at a time.
#pragma once

#include <cstddef>

namespace ingot {

// Whether this many contiguous bytes are better copied or filled by the stream than by a kernel.
bool prefers_transfer(size_t bytes);

}  // namespace ingot
