// A thread that submits what the host recorded and then left, so that work starts without a further call.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "runtime/device/device_resources.h"

namespace ingot::detail {

class Flusher {
 public:
  // Runs for the rest of the process.
  void start(DeviceResources& device);

  // To be called after opening a batch. While work keeps coming the thread polls, so this is seldom a system call.
  void wake() {
    if (!asleep_.load()) return;
    const std::lock_guard lock(mutex_);
    asleep_ = false;
    woken_.notify_one();
  }

 private:
  void run(DeviceResources& device);
  void sleep_while_idle(DeviceResources& device);

  std::mutex mutex_;
  std::condition_variable woken_;
  std::atomic<bool> asleep_ = false;
};

}  // namespace ingot::detail
