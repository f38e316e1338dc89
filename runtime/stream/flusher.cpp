#include "runtime/stream/flusher.h"

#include <chrono>
#include <thread>
#include <utility>

#include "runtime/os/platform.h"

namespace ingot::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kIdleTicks = 100;

struct Progress {
  uint64_t batch = 0;
  uint64_t issued = 0;
  Clock::time_point last_issue;
};

// Returns whether the stream has been in use since `last`.
bool flush_if_left(StreamProgress& stream, Progress& last) {
  const Clock::time_point time = Clock::now();
  const uint64_t issued = stream.command_count() + stream.deferral_count();
  const Progress now{stream.end(), issued, issued == last.issued ? last.last_issue : time};
  const Progress before = std::exchange(last, now);
  if (now.batch != before.batch) return true;
  if (now.batch == stream.submitted()) return false;
  // A thread that is still recording submits for itself: taking its lock would put it to sleep.
  if (now.issued != before.issued) {
    stream.hurry();
  } else {
    stream.commit_left(time - now.last_issue);
  }
  return true;
}

}  // namespace

void Flusher::start(DeviceResources& device) {
  std::thread([this, &device] {
    platform::become_background_thread("ingot-flush");
    try {
      run(device);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device is lost, and its users are told
    }
  }).detach();
}

void Flusher::run(DeviceResources& device) {
  const auto tick = std::chrono::microseconds(device.profile.runtime.flush_interval_us);
  std::array<Progress, kMaxStreams> progress;
  while (true) {
    sleep_while_idle(device);
    for (int idle = 0; idle < kIdleTicks; ++idle) {
      if (!driver_is_usable()) return;
      device.streams.for_each([&](StreamProgress& stream) {
        if (flush_if_left(stream, progress.at(stream.id))) idle = 0;
      });
      std::this_thread::sleep_for(tick);
    }
  }
}

void Flusher::sleep_while_idle(DeviceResources& device) {
  std::unique_lock lock(mutex_);
  // A stream publishes its batch and then reads this flag; here the order is the reverse, so one sees the other.
  asleep_ = true;
  device.streams.for_each([&](StreamProgress& stream) {
    if (stream.end() > stream.submitted()) asleep_ = false;
  });
  woken_.wait(lock, [this] { return !asleep_; });
}

}  // namespace ingot::detail
