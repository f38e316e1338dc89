#include "backend/device/memory_history.h"

#include <chrono>
#include <mutex>

namespace ingot {
namespace {

struct Log {
  std::atomic<MemoryHistory::Gather> gather = nullptr;
  std::mutex mutex;
  size_t capacity = 0;
  std::deque<MemoryEvent> events;

  void trim() {
    while (events.size() > capacity) events.pop_front();
  }
};

Log& the_log() {
  static auto& only = *new Log;  // tensors can outlive static destructors
  return only;
}

}  // namespace

void MemoryHistory::record(size_t capacity, Gather gather) {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  log.capacity = capacity;
  log.gather = gather;
  log.trim();
  is_recording_ = capacity > 0;
}

void MemoryHistory::add(bool is_allocation, c10::DeviceIndex device, Span span, int64_t stream) {
  Log& log = the_log();
  // Gathering takes Python's lock, so it comes before ours.
  const Gather gather = log.gather;
  auto stack = is_allocation && gather != nullptr ? gather() : nullptr;
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const std::lock_guard lock(log.mutex);
  log.events.push_back({is_allocation, device, span, stream, now, std::move(stack)});
  log.trim();
}

std::deque<MemoryEvent> MemoryHistory::events() {
  const std::lock_guard lock(the_log().mutex);
  return the_log().events;
}

}  // namespace ingot
