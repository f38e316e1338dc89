// A device that is a CPU runs a transfer command as memcpy or memset, where a kernel stores one lane at a time.
#pragma once

#include "backend/launch/teams.h"

namespace ingot {

// Whether a run of this many bytes is better copied or filled by the stream than by a kernel. Short ones gain little,
// and leaving them to the kernels lets tests on such a device cover those.
inline bool prefers_transfer(size_t bytes) {
  constexpr size_t kMinBytes = size_t{1} << 18;
  return bytes >= kMinBytes && is_cpu_device();
}

}  // namespace ingot
