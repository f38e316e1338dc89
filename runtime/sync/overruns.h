// Work that a stream has deferred may run in a later batch than the one that was open when it was issued. This lists
// the runs of batches where that happened. Safe from any thread.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>

namespace ingot::detail {

class Overruns {
 public:
  // Batch `first` is about to be submitted without some of its work. Those up to `finished` are forgotten.
  void begin(uint64_t first, uint64_t finished) {
    const std::lock_guard lock(mutex_);
    while (!runs_.empty() && runs_.front().last <= finished) runs_.pop_front();
    runs_.push_back({.first = first, .last = UINT64_MAX});
  }

  // The rest of that work has been recorded.
  void end(uint64_t last) {
    const std::lock_guard lock(mutex_);
    runs_.back().last = last;
  }

  // The batch that completes the work of `batch`, or UINT64_MAX if that is not yet known.
  uint64_t completing(uint64_t batch) const {
    const std::lock_guard lock(mutex_);
    for (const Run& run : runs_) {
      if (run.first <= batch && batch < run.last) return run.last;
    }
    return batch;
  }

 private:
  struct Run {
    uint64_t first, last;
  };

  mutable std::mutex mutex_;
  std::deque<Run> runs_;
};

}  // namespace ingot::detail
