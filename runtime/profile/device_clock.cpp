#include "runtime/profile/device_clock.h"

#include <chrono>
#include <cmath>

namespace ingot::detail {
namespace {

constexpr int kReadings = 5;
// Over less time than this, the error of a reading is more than the drift.
constexpr int64_t kShortestDriftSpan = 100'000'000;

}  // namespace

int64_t host_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

DeviceClock::DeviceClock(const vulkan::Timers& timers) : timers_(timers), origin_(read()), period_(timers.period()) {}

// The quickest of a few, since the thread may be interrupted between the two clocks.
std::optional<DeviceClock::Reading> DeviceClock::read() const {
  std::optional<Reading> best;
  int64_t shortest = INT64_MAX;
  for (int i = 0; i < kReadings; ++i) {
    const int64_t before = host_nanoseconds();
    const std::optional<uint64_t> ticks = timers_.now();
    const int64_t taken = host_nanoseconds() - before;
    if (!ticks || taken >= shortest) continue;
    shortest = taken;
    best = {*ticks, before + (taken / 2)};
  }
  return best;
}

int64_t DeviceClock::ticks_since_origin(uint64_t ticks, int64_t near) const {
  const int64_t expected = std::llround(static_cast<double>(near - origin_->host) / period_);
  return expected + ticks_between(origin_->ticks + expected, ticks);
}

void DeviceClock::calibrate_again() {
  const std::optional<Reading> last = read();
  if (!origin_ || !last || last->host - origin_->host < kShortestDriftSpan) return;
  if (const int64_t ticks = ticks_since_origin(last->ticks, last->host); ticks > 0) {
    period_ = static_cast<double>(last->host - origin_->host) / static_cast<double>(ticks);
  }
}

void DeviceClock::note_not_before(uint64_t ticks, int64_t host) {
  if (!origin_) origin_ = {ticks, host};
  origin_->host += std::max<int64_t>(host - to_host(ticks, host), 0);
}

int64_t DeviceClock::to_host(uint64_t ticks, int64_t near) const {
  return origin_->host + std::llround(static_cast<double>(ticks_since_origin(ticks, near)) * period_);
}

}  // namespace ingot::detail
