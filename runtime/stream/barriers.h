// Places the barriers between a run of commands. Every command buffer ends with `finish`, so none has to begin with
// one.
#pragma once

#include "runtime/stream/command.h"

namespace ingot::detail {

class Barriers {
 public:
  explicit Barriers(const vulkan::DeviceFunctions& vk);

  // Records a barrier if `command`, which comes next, needs one, and returns whether it did.
  bool precede(VkCommandBuffer commands, const Command& command);
  // Later commands start only once the earlier ones have finished and, if asked, the host can read their results.
  void finish(VkCommandBuffer commands, bool for_host);
  // A command buffer with barriers of its own has come in between.
  void follow_others() { transfers_unordered_ = true; }

 private:
  void place(VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after);

  const vulkan::DeviceFunctions& vk_;
  const bool always_;
  Hazards hazards_;
  bool has_transfers_ = false;        // since the last barrier
  bool transfers_unordered_ = false;  // the last barrier held back only dispatches
};

}  // namespace ingot::detail
