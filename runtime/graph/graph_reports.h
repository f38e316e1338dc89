// A graph's kernels report to memory of its own, as their arguments are fixed. A stream watches those that it has
// replayed.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/stream/error_reports.h"
#include "runtime/vulkan/timeline.h"

namespace ingot::detail {

// Safe from any thread.
class GraphReports {
 public:
  // The replay ends at `value`, which has been submitted.
  void watch(const std::shared_ptr<ErrorReports>& reports, vulkan::Timeline& timeline, uint64_t value);
  bool any();
  // Clears them all, and adds them to `found`.
  void take(Reported& found);

 private:
  void forget_finished();

  std::mutex mutex_;
  std::vector<std::shared_ptr<ErrorReports>> watched_;
  std::atomic<bool> empty_ = true;
};

}  // namespace ingot::detail
