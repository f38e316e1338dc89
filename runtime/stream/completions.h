// Runs a stream's completion callbacks in order, on a thread that starts with the first.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "runtime/vulkan/timeline.h"

namespace ingot::detail {

class Completions {
 public:
  explicit Completions(vulkan::Timeline& timeline) : timeline_(timeline) {}

  // `value` must have been submitted. The callback runs if the device is lost, too.
  void add(uint64_t value, std::function<void()> callback);

 private:
  void run();

  vulkan::Timeline& timeline_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::pair<uint64_t, std::function<void()>>> pending_;
  bool started_ = false;
};

}  // namespace ingot::detail
