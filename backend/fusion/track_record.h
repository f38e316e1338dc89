// Which kernels' launches have lately been worth deferring. Waiting costs the host a tenth of a small op, which a
// kernel that never finds a partner should not pay. Safe from any thread: a lost count only delays a change.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/kernel.h"

namespace ingot::fusion {

class TrackRecord {
 public:
  // Counts a launch. Now and then a run of launches is deferred whatever their record, so that a new chain is noticed.
  static bool deserves_waiting(const Kernel& kernel) {
    constexpr uint8_t kMaxMisses = 64;
    constexpr uint32_t kPeriod = 1021;
    constexpr uint32_t kTrialLaunches = 32;
    std::atomic<uint8_t>& misses = misses_of(kernel);
    if (const uint8_t count = misses.load(std::memory_order_relaxed); count < kMaxMisses) {
      misses.store(count + 1, std::memory_order_relaxed);
      return true;
    }
    const uint32_t passed_over = passed_over_.load(std::memory_order_relaxed);
    passed_over_.store(passed_over + 1, std::memory_order_relaxed);
    return passed_over % kPeriod >= kPeriod - kTrialLaunches;
  }

  static void note_chain(const Kernel& member) { misses_of(member).store(0, std::memory_order_relaxed); }

 private:
  static constexpr int kHashBits = 12;

  static std::atomic<uint8_t>& misses_of(const Kernel& kernel) {
    return misses_[reinterpret_cast<uintptr_t>(&kernel) * 0x9E3779B97F4A7C15U >> (64 - kHashBits)];
  }

  static inline std::array<std::atomic<uint8_t>, 1 << kHashBits> misses_{};  // launches since the last chain
  static inline std::atomic<uint32_t> passed_over_ = 0;
};

}  // namespace ingot::fusion
