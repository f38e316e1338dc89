#include "runtime/graph/recording.h"

#include "runtime/device/device_state.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {

using vulkan::make;

Recording::Recording(DeviceState& device, CapturedWork work) : work_(std::move(work)) {
  vulkan::Context& context = device.context;
  context.require_alive();
  auto pool = make<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  pool.queueFamilyIndex = context.adapter().queue_family;
  pool_ = context.create(context.vk.CreateCommandPool, context.vk.DestroyCommandPool, pool, "create a command pool");
  for (size_t next = 0; next < work_.commands.size(); next += parts_.back().commands) {
    parts_.push_back(record_part(context, next));
  }
}

Recording::Part Recording::record_part(vulkan::Context& context, size_t first) {
  const vulkan::DeviceFunctions& vk = context.vk;
  Part part;
  auto buffer = make<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  buffer.commandPool = pool_.get();
  buffer.commandBufferCount = 1;
  context.retry([&] { return vk.AllocateCommandBuffers(context.device(), &buffer, &part.buffer); },
                "create a command buffer");
  auto begin = make<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  begin.flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;  // a replay need not wait for the last one
  context.check(vk.BeginCommandBuffer(part.buffer, &begin), "begin a command buffer");

  Barriers barriers(vk);
  barriers.follow_others();
  const Pipeline* bound = nullptr;
  uint64_t work_left = max_batch_work(context.adapter().properties);
  for (const CapturedCommand& captured : std::span(work_.commands).subspan(first)) {
    follows_barrier_.push_back(barriers.precede(part.buffer, captured.command()));
    part.barriers += follows_barrier_.back() ? 1 : 0;
    if (captured.pipeline && captured.pipeline.get() != bound) {
      bound = captured.pipeline.get();
      vk.CmdBindPipeline(part.buffer, VK_PIPELINE_BIND_POINT_COMPUTE, bound->handle.get());
    }
    captured.write(part.buffer);
    work_left -= std::min(work_left, captured.work);
    if (++part.commands == kMaxBatchCommands || work_left == 0) break;
  }
  barriers.finish(part.buffer, /*for_host=*/true);
  context.check(vk.EndCommandBuffer(part.buffer), "end a command buffer");
  return part;
}

void Recording::replay(StreamState& stream) const {
  Recorder& recorder = stream.recorder;
  const auto stay_alive = [&] {
    recorder.open();
    recorder.retain(shared_from_this());
  };
  if (any_profile_running.load(std::memory_order_relaxed)) {
    // A profile times each command, so they are recorded afresh.
    for (const CapturedCommand& captured : work_.commands) {
      stay_alive();
      stream.observer.record(captured.command(), captured.description(), captured.write);
    }
    recorder.commit();
  } else {
    for (const Part& part : parts_) {
      stay_alive();
      recorder.commit_with(part.buffer, part.commands, part.barriers);
    }
  }
  if (work_.reports) stream.graph_reports.watch(work_.reports, recorder.timeline(), recorder.submitted());
}

StreamCounters Recording::counters() const {
  return {work_.commands.size(), static_cast<uint64_t>(std::ranges::count(follows_barrier_, true)), parts_.size()};
}

std::string Recording::describe() const {
  const auto axes = [](Size3 size) {
    return std::to_string(size.x) + "x" + std::to_string(size.y) + "x" + std::to_string(size.z);
  };
  std::string text;
  size_t next = 0;
  for (const Part& part : parts_) {
    text += "submission\n";
    for (const size_t end = next + part.commands; next < end; ++next) {
      const CapturedCommand& captured = work_.commands[next];
      if (follows_barrier_[next]) text += "  barrier\n";
      text += "  " + captured.name + ": " +
              (captured.pipeline ? axes(captured.grid) + " threads in groups of " + axes(captured.group)
                                 : std::to_string(captured.bytes) + " bytes") +
              "\n";
    }
  }
  return text;
}

}  // namespace ingot::detail
