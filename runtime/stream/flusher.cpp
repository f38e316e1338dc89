#include "runtime/stream/flusher.h"

#include <chrono>
#include <thread>
#include <utility>

#include "runtime/device/device_state.h"
#include "runtime/os/platform.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::microseconds kGpuTick = 150us;
constexpr std::chrono::microseconds kCpuTick = 2ms;  // a CPU device needs the cores
constexpr int kIdleTicks = 100;

struct Progress {
  uint64_t batch = 0;
  uint64_t commands = 0;
};

// Returns whether the stream has been in use since `last`.
bool tend(StreamState& stream, Progress& last) {
  Recorder& recorder = stream.recorder;
  const Progress now{recorder.end(), recorder.command_count()};
  const Progress before = std::exchange(last, now);
  if (now.batch != before.batch) return true;
  if (now.batch == recorder.submitted()) return false;
  // A thread that is still recording submits for itself: taking its lock would put it to sleep.
  if (now.commands != before.commands) {
    recorder.hurry();
  } else {
    stream.try_commit();
  }
  return true;
}

}  // namespace

void Flusher::start(DeviceState& device) {
  std::thread([this, &device] {
    platform::become_background_thread("ingot-flush");
    try {
      run(device);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the device is lost, and its users are told
    }
  }).detach();
}

void Flusher::run(DeviceState& device) {
  const auto tick = device.context.adapter().properties.kind == DeviceKind::Cpu ? kCpuTick : kGpuTick;
  std::array<Progress, Device::kMaxStreams> progress;
  while (true) {
    sleep_while_idle(device);
    for (int idle = 0; idle < kIdleTicks; ++idle) {
      if (!driver_is_usable()) return;
      device.for_each_stream([&](StreamState& stream) {
        if (tend(stream, progress.at(stream.id))) idle = 0;
      });
      std::this_thread::sleep_for(tick);
    }
  }
}

void Flusher::sleep_while_idle(DeviceState& device) {
  std::unique_lock lock(mutex_);
  // A recorder publishes its batch and then reads this flag; here the order is the reverse, so one sees the other.
  asleep_ = true;
  device.for_each_stream([&](StreamState& stream) {
    if (stream.recorder.end() > stream.recorder.submitted()) asleep_ = false;
  });
  woken_.wait(lock, [this] { return !asleep_; });
}

}  // namespace ingot::detail
