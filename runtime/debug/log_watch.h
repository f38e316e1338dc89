// The logs whose text a stream's waits show: its own, and those of the graphs that it has replayed. Safe from any
// thread.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/debug/kernel_log.h"

namespace ingot::detail {

class LogWatch {
 public:
  // Until the stream's last batch has finished, and the text has been taken.
  void watch(const std::shared_ptr<KernelLog>& log, StreamProgress& stream);
  bool empty() const { return empty_; }
  bool has_text();
  std::string take_text();

 private:
  void forget_finished();

  std::mutex mutex_;
  std::vector<std::shared_ptr<KernelLog>> watched_;
  std::atomic<bool> empty_ = true;
};

}  // namespace ingot::detail
