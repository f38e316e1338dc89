// The host memory behind Encoder::set_error_sink and Encoder::set_error_log.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/command/command.h"
#include "runtime/device/device_resources.h"
#include "runtime/error_log.h"

namespace ingot::detail {

struct BoundErrorSource {
  std::shared_ptr<ErrorSource> source;
  Span span;  // what the kernel is given
};

// Gives every launch a sink of its own, so that an error names the very command that failed. Safe from any thread.
class ErrorSinkPool {
 public:
  explicit ErrorSinkPool(DeviceResources& device) : device_(device) {}

  // The error's message will begin with `op`.
  BoundErrorSource acquire(std::string_view op);

 private:
  class Sink;
  struct Slot {
    std::byte* host;
    uint64_t address;
  };

  DeviceResources& device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<vulkan::Buffer>> pages_;
  std::vector<Slot> free_;
};

// An ErrorLog may be large, so the launches of a stream or a graph share one copy.
BoundErrorSource make_error_log(DeviceResources& device, const ErrorLog& log);

}  // namespace ingot::detail
