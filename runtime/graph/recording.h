// Captured work as Vulkan command buffers, each as large as a batch may be. A pending replay keeps it alive.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/graph/stream_capture.h"

namespace ingot::detail {

class Recording : public std::enable_shared_from_this<Recording> {
 public:
  Recording(DeviceState& device, CapturedWork work);

  // The caller holds the stream's lock.
  void replay(StreamState& stream) const;

  StreamCounters counters() const;
  std::string describe() const;

 private:
  struct Part {
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    uint64_t commands = 0;
    uint64_t barriers = 0;
  };

  // Takes commands from `first` on, as many as fit.
  Part record_part(vulkan::Context& context, size_t first);

  const CapturedWork work_;
  vulkan::Handle<VkCommandPool> pool_;
  std::vector<Part> parts_;
  std::vector<bool> follows_barrier_;  // for each command
};

}  // namespace ingot::detail
