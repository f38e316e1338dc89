#include "runtime/graph/graph_reports.h"

namespace ingot::detail {

void GraphReports::forget_finished() {
  std::erase_if(watched_, [](const auto& reports) { return reports->is_known_idle() && !reports->any(); });
  empty_ = watched_.empty();
}

void GraphReports::watch(const std::shared_ptr<ErrorReports>& reports, vulkan::Timeline& timeline, uint64_t value) {
  reports->set_busy_until(timeline, value);
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(watched_, reports) == watched_.end()) watched_.push_back(reports);
  forget_finished();
}

bool GraphReports::any() {
  if (empty_) return false;
  const std::lock_guard lock(mutex_);
  forget_finished();
  return std::ranges::any_of(watched_, &ErrorReports::any);
}

void GraphReports::take(Reported& found) {
  const std::lock_guard lock(mutex_);
  for (const auto& reports : watched_) {
    if (reports->any()) reports->take(found);
  }
}

}  // namespace ingot::detail
