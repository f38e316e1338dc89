// What an Allocator hands out, and what it reports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/span.h"

namespace ingot {

class Allocator;

// Names the memory of one or more graphs. Each may use what another has freed, so they must not run at the same time,
// and a replay may overwrite the results of those that were captured after it.
using PoolId = uint64_t;

struct Allocation {
  Span span;                  // of the size asked for, aligned to Allocator::kAlignment
  std::byte* host = nullptr;  // pinned memory only
  Allocator* allocator = nullptr;
  uint64_t frees = 0;  // changes when it is freed, and may be read atomically at any time after that
};

struct MemoryCounter {
  uint64_t current = 0;
  uint64_t peak = 0;
  uint64_t added = 0;    // in total
  uint64_t removed = 0;  // in total
};

struct PoolStats {
  MemoryCounter allocations;
  MemoryCounter requested_bytes;
  MemoryCounter allocated_bytes;  // after rounding
  MemoryCounter active;           // blocks that are allocated, or freed and waiting for another stream
  MemoryCounter active_bytes;
  MemoryCounter gaps;  // unused stretches of segments that have an active block
  MemoryCounter gap_bytes;
  MemoryCounter segments;  // taken from the driver
  MemoryCounter reserved_bytes;
};

// The totals, and their two parts. The runtime's own buffers are not counted.
struct MemoryStats : PoolStats {
  PoolStats small;  // blocks of up to 1 MiB
  PoolStats large;
  uint64_t retries = 0;  // times that the cache was emptied to make room
  uint64_t failures = 0;
};

struct BlockInfo {
  enum class State : uint8_t { Allocated, AwaitingStreams, Free };
  Span span;
  uint64_t requested_bytes = 0;
  State state = State::Free;
};

struct SegmentInfo {
  Span span;
  int stream = -1;    // -1 for none
  uint64_t pool = 0;  // a graph's PoolId, or 0
  bool large = false;
  std::vector<BlockInfo> blocks;
};

}  // namespace ingot
