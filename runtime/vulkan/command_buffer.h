// Turns commands into the driver's, and submits them.
#pragma once

#include <span>

#include "runtime/command/command.h"
#include "runtime/vulkan/context.h"
#include "runtime/vulkan/timeline.h"

namespace ingot::vulkan {

// It belongs to its pool.
class CommandBuffer {
 public:
  explicit operator bool() const { return handle_ != VK_NULL_HANDLE; }
  VkCommandBuffer handle() const { return handle_; }

 private:
  friend class CommandPool;
  VkCommandBuffer handle_ = VK_NULL_HANDLE;
};

// For a stream's batch, one command buffer that is written afresh for each submission; for a graph, any number that
// are written once. Not thread-safe.
class CommandPool {
 public:
  enum class Usage : uint8_t { Batch, Graph };

  CommandPool(Context& context, Usage usage);

  // A batch's last submission must have finished.
  CommandBuffer begin();
  // Writes all the commands of a buffer that has been begun, and ends it. If that fails for a batch, its work is gone
  // and the device counts as lost.
  void encode(CommandBuffer buffer, std::span<const detail::Command> commands);

 private:
  Context& context_;
  const Usage usage_;
  Handle<VkCommandPool> pool_;
  CommandBuffer newest_;
};

struct TimelinePoint {
  const Timeline* timeline = nullptr;
  uint64_t value = 0;
};

struct Submission {
  TimelinePoint wait;  // may have no timeline
  CommandBuffer first;
  CommandBuffer second;  // may be absent
  TimelinePoint signal;
};

void submit(Context& context, int stream, const Submission& submission);

}  // namespace ingot::vulkan
