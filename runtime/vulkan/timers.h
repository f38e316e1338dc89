// Timestamp queries, in which a detail::Timestamp command stores the device's clock.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/command/command.h"
#include "runtime/vulkan/context.h"

namespace ingot::vulkan {

using TimerPool = Handle<VkQueryPool>;

// Safe from any thread. A timer can be read once the batch that wrote it has finished.
class Timers {
 public:
  explicit Timers(Context& context) : context_(context) {}

  // One timer, which is reused after its last owner. One owner must be the batch that writes it.
  std::shared_ptr<const detail::Timestamp> acquire();
  double nanoseconds_between(const detail::Timestamp& start, const detail::Timestamp& end) const;

  // For callers that take many at a time.
  TimerPool create_pool(uint32_t count) const;
  void read(void* pool, uint32_t first, std::span<uint64_t> ticks) const;

  bool exist() const { return valid_bits() != 0; }
  double period() const { return context_.adapter().has.core.limits.timestampPeriod; }  // of a tick, in nanoseconds
  int64_t ticks_between(uint64_t start, uint64_t end) const;
  // The device's clock, if the driver lets the host read it.
  std::optional<uint64_t> now() const;

 private:
  uint32_t valid_bits() const;
  uint64_t read(const detail::Timestamp& timestamp) const;

  Context& context_;
  std::mutex mutex_;
  std::vector<TimerPool> pools_;
  std::vector<detail::Timestamp> free_;
};

}  // namespace ingot::vulkan
