// A log of tensors' allocations and frees, for PyTorch's memory viewer. Safe from any thread.
#pragma once

#include <c10/core/Allocator.h>

#include <atomic>
#include <deque>
#include <memory>

#include "runtime/allocation.h"

namespace ingot {

struct MemoryEvent {
  bool is_allocation;
  c10::DeviceIndex device;
  Span span;
  int64_t stream;
  int64_t microseconds;
  std::shared_ptr<c10::GatheredContext> stack;  // of an allocation, or null
};

class MemoryHistory {
 public:
  using Gather = std::shared_ptr<c10::GatheredContext> (*)();

  // Keeps the latest events. A capacity of 0 stops recording, and drops them. `gather` may be null.
  static void record(size_t capacity, Gather gather);
  static bool is_recording() { return is_recording_.load(std::memory_order_relaxed); }
  static void add(bool is_allocation, c10::DeviceIndex device, Span span, int64_t stream);
  static std::deque<MemoryEvent> events();

 private:
  static inline std::atomic<bool> is_recording_ = false;
};

}  // namespace ingot
