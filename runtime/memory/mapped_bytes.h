#pragma once

#include <cstddef>

#include "runtime/command/command.h"

namespace ingot::detail {

// Memory that the host fills for a command to read. It may be write-combined, so the host must not read it.
struct MappedBytes {
  static constexpr uint64_t kAlignment = 64;

  std::byte* host = nullptr;
  Location location;
};

}  // namespace ingot::detail
