// The memory for errors and printed text that the launches of one stream or one graph share. Safe from any thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "runtime/debug/kernel_log.h"
#include "runtime/errors/error_sources.h"

namespace ingot::detail {

class ReportBuffers {
 public:
  explicit ReportBuffers(DeviceResources& device) : device_(device) {}

  // These make the buffer at first use.
  BoundErrorSource error_log(const ErrorLog& log) {
    const std::lock_guard lock(mutex_);
    BoundErrorSource& bound = error_logs_[&log];
    if (!bound.source) bound = make_error_log(device_, log);
    return bound;
  }
  std::shared_ptr<KernelLog> kernel_log() {
    const std::lock_guard lock(mutex_);
    if (!kernel_log_) kernel_log_ = std::make_shared<KernelLog>(device_);
    return kernel_log_;
  }

  // Null if no kernel has needed it.
  std::shared_ptr<KernelLog> find_kernel_log() {
    const std::lock_guard lock(mutex_);
    return kernel_log_;
  }

 private:
  DeviceResources& device_;
  std::mutex mutex_;
  std::map<const ErrorLog*, BoundErrorSource> error_logs_;
  std::shared_ptr<KernelLog> kernel_log_;
};

}  // namespace ingot::detail
