// Maps a device's timestamps to the host's steady clock, over the span of one profile.
//
// Where the driver can read the device's clock, it is read at both ends, which also corrects its drift. Elsewhere the
// only clue is that no command starts before it is recorded, so times are early by the shortest such delay.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/vulkan/timers.h"

namespace ingot::detail {

int64_t host_nanoseconds();

class DeviceClock {
 public:
  explicit DeviceClock(const vulkan::Timers& timers);

  int64_t ticks_between(uint64_t start, uint64_t end) const { return timers_.ticks_between(start, end); }

  // In this order, once the work has finished.
  void calibrate_again();
  void note_not_before(uint64_t ticks, int64_t host);
  // The counter wraps, so `near` says roughly when it showed `ticks`.
  int64_t to_host(uint64_t ticks, int64_t near) const;

 private:
  struct Reading {
    uint64_t ticks;
    int64_t host;
  };

  std::optional<Reading> read() const;
  int64_t ticks_since_origin(uint64_t ticks, int64_t near) const;

  const vulkan::Timers& timers_;
  std::optional<Reading> origin_;
  double period_;  // of a tick, in the host's nanoseconds
};

}  // namespace ingot::detail
