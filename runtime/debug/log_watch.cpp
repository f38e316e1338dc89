#include "runtime/debug/log_watch.h"

#include <algorithm>

namespace ingot::detail {

void LogWatch::forget_finished() {
  std::erase_if(watched_, [](const auto& log) { return log->is_known_idle() && !log->has_text(); });
  empty_ = watched_.empty();
}

void LogWatch::watch(const std::shared_ptr<KernelLog>& log, StreamProgress& stream) {
  log->set_last_use(stream, stream.end());
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(watched_, log) == watched_.end()) watched_.push_back(log);
  forget_finished();
}

bool LogWatch::has_text() {
  if (empty_) return false;
  const std::lock_guard lock(mutex_);
  forget_finished();
  return std::ranges::any_of(watched_, &KernelLog::has_text);
}

std::string LogWatch::take_text() {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const auto& log : watched_) {
    if (log->has_text()) text += log->take_text();
  }
  return text;
}

}  // namespace ingot::detail
