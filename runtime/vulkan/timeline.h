#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>

#include "runtime/vulkan/context.h"

namespace ingot::vulkan {

// A counter that the device advances as it finishes submissions. Safe from any thread.
class Timeline {
 public:
  // A wait polls for up to `max_spin` before it sleeps.
  Timeline(Context& context, std::chrono::microseconds max_spin);

  VkSemaphore handle() const { return semaphore_.get(); }

  // From what was last seen, without asking the driver.
  bool known_reached(uint64_t value) const { return value <= seen_.load(std::memory_order_acquire); }
  bool reached(uint64_t value);
  // The work that signals `value` must have been submitted. `meanwhile` is called ten times a second, and may throw.
  void wait(uint64_t value, const std::function<void()>& meanwhile = nullptr);
  // The same without spinning, for a thread whose latency does not matter.
  void sleep_until(uint64_t value, const std::function<void()>& meanwhile = nullptr);

  // The caller has seen the end of the work that signals `value`. From now on `reached` agrees, by waiting for the
  // signal.
  void expect(uint64_t value) { raise(expected_, value); }

  // Polls for as long as that beats sleeping, and returns the last answer.
  bool spin(const auto& done) const {
    const auto deadline = std::chrono::steady_clock::now() + max_spin_;
    while (!done()) {
      if (std::chrono::steady_clock::now() >= deadline) return false;
    }
    return true;
  }

 private:
  static void raise(std::atomic<uint64_t>& counter, uint64_t value);
  bool poll(uint64_t value);

  Context& context_;
  const std::chrono::microseconds max_spin_;
  Handle<VkSemaphore> semaphore_;
  std::atomic<uint64_t> seen_ = 0;
  std::atomic<uint64_t> expected_ = 0;
};

}  // namespace ingot::vulkan
