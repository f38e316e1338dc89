// The host memory in which the kernels of a stream or a graph report errors, and print.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/debug/kernel_log.h"
#include "runtime/encoder.h"
#include "runtime/error.h"
#include "runtime/vulkan/buffer.h"
#include "runtime/vulkan/timeline.h"

namespace ingot::detail {

class DeviceState;

struct Reported {
  std::optional<Error> error;  // the first
  std::string text;
};

// To get an address, the caller holds the lock of the stream or the capture.
class ErrorReports {
 public:
  explicit ErrorReports(DeviceState& device) : device_(device), log_(device) {}

  uint64_t sink_address(std::string_view op);
  uint64_t log_address(const ErrorLog& log);
  KernelLog& kernel_log() {
    bound_ = true;
    return log_;
  }

  bool was_bound_since_last_asked() { return std::exchange(bound_, false); }
  bool any() const;
  // Clears every report, and adds them to `found`. A stream must be idle; a graph's last replay is waited for.
  void take(Reported& found);

  // For a graph, which may be replayed on any stream.
  void set_busy_until(vulkan::Timeline& timeline, uint64_t value);
  bool is_known_idle() const;

 private:
  struct Page {
    std::unique_ptr<vulkan::Buffer> buffer;
    const ErrorLog* log;  // null for the ErrorRecord
    Page* next;
  };

  Page& page(const ErrorLog* log, size_t size);

  DeviceState& device_;
  std::vector<std::unique_ptr<Page>> pages_;
  std::atomic<Page*> newest_ = nullptr;  // the pages again, as a list that needs no lock
  std::map<std::string, uint32_t, std::less<>> sinks_;
  KernelLog log_;
  bool bound_ = false;

  mutable std::mutex mutex_;
  vulkan::Timeline* timeline_ = nullptr;
  uint64_t busy_until_ = 0;
};

}  // namespace ingot::detail
