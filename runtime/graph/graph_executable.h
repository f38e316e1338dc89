// Captured work, reordered, cut into batches and encoded once. A pending replay keeps it alive.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/graph/stream_capture.h"
#include "runtime/vulkan/command_buffer.h"

namespace ingot::detail {

class GraphExecutable {
 public:
  struct Batch {
    vulkan::CommandBuffer buffer;
    size_t end = 0;  // in the list
    Work work = {};
    uint64_t commands = 0;
    uint64_t barriers = 0;  // without the one that ends it
  };

  GraphExecutable(DeviceResources& device, CapturedWork work);

  const CommandList& list() const { return list_; }
  const std::vector<Batch>& batches() const { return batches_; }
  // The places in the list of the dispatches that have an error source.
  const std::vector<size_t>& fallible_commands() const { return fallible_; }
  const std::shared_ptr<KernelLog>& kernel_log() const { return kernel_log_; }

  std::string describe() const;

 private:
  const std::vector<UniqueBlock> constants_;
  const std::shared_ptr<KernelLog> kernel_log_;
  CommandList list_;
  vulkan::CommandPool pool_;
  std::vector<Batch> batches_;
  std::vector<size_t> fallible_;
};

}  // namespace ingot::detail
