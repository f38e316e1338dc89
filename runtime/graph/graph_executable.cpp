#include "runtime/graph/graph_executable.h"

#include "runtime/command/batch_builder.h"
#include "runtime/command/describe.h"
#include "runtime/command/reorder.h"

namespace ingot::detail {

GraphExecutable::GraphExecutable(DeviceResources& device, CapturedWork work)
    : constants_(std::move(work.constants)),
      kernel_log_(std::move(work.kernel_log)),
      pool_(device.context, vulkan::CommandPool::Usage::Graph) {
  const std::vector<const Command*> ordered = reorder_for_fewer_barriers(work.commands.commands());
  BatchBuilder builder(list_, device.batch_limits);
  for (auto next = ordered.begin(); next != ordered.end();) {
    const size_t first = list_.size();
    Batch& batch = batches_.emplace_back(Batch{.buffer = pool_.begin()});
    builder.follow_unknown_commands();
    for (; next != ordered.end() && !builder.is_full() && builder.has_room_for((*next)->work); ++next) {
      if (builder.order(**next)) ++batch.barriers;
      const Dispatch* dispatch = (*next)->dispatch();
      if (dispatch != nullptr && !dispatch->error_sources.empty()) fallible_.push_back(list_.size());
      builder.append(**next);
    }
    batch.work = builder.work();
    batch.commands = builder.commands();
    builder.end_batch();
    batch.end = list_.size();
    pool_.encode(batch.buffer, list_.commands().subspan(first));
  }
}

std::string GraphExecutable::describe() const {
  const auto axes = [](Size3 size) {
    return std::to_string(size.x) + "x" + std::to_string(size.y) + "x" + std::to_string(size.z);
  };
  std::string text;
  size_t first = 0;
  for (const Batch& batch : batches_) {
    text += "submission\n";
    for (const Command& command : list_.commands().subspan(first, batch.end - 1 - first)) {
      if (command.is_barrier()) {
        text += "  barrier\n";
        continue;
      }
      const CommandDescription about = detail::describe(command);
      text += "  " + std::string(about.name) + ": " +
              (about.kind == ActivityKind::Kernel ? axes(about.grid) + " threads in groups of " + axes(about.group)
                                                  : std::to_string(about.bytes) + " bytes") +
              "\n";
    }
    first = batch.end;
  }
  return text;
}

}  // namespace ingot::detail
