#include "runtime/vulkan/command_buffer.h"

#include <array>
#include <utility>

#include "runtime/vulkan/executable.h"

namespace ingot::vulkan {
namespace {

// Writes each kind of command.
struct CommandWriter {
  void operator()(const detail::Dispatch& dispatch) {
    const auto& executable = static_cast<const Executable&>(*dispatch.program);
    executable.launch(commands, dispatch, /*is_bound=*/std::exchange(bound, &executable) == &executable);
  }

  void operator()(const detail::Copy& copy) const {
    const VkBufferCopy region{copy.from.offset, copy.to.offset, copy.size};
    vk.CmdCopyBuffer(commands, static_cast<VkBuffer>(copy.from.buffer), static_cast<VkBuffer>(copy.to.buffer), 1,
                     &region);
  }

  void operator()(const detail::Fill& fill) const {
    vk.CmdFillBuffer(commands, static_cast<VkBuffer>(fill.to.buffer), fill.to.offset, fill.size, fill.word);
  }

  void operator()(const detail::Barrier& barrier) const {
    VkPipelineStageFlags before = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    auto memory = make<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
    memory.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT;
    memory.dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    if (barrier.includes_transfers) {
      before |= VK_PIPELINE_STAGE_TRANSFER_BIT;
      memory.srcAccessMask |= VK_ACCESS_TRANSFER_WRITE_BIT;
      memory.dstAccessMask |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    }
    VkPipelineStageFlags after = before;
    if (barrier.for_host) {
      after |= VK_PIPELINE_STAGE_HOST_BIT;
      memory.dstAccessMask |= VK_ACCESS_HOST_READ_BIT;
    }
    vk.CmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

  void operator()(const detail::Timestamp& timestamp) const {
    auto* pool = static_cast<VkQueryPool>(timestamp.pool);
    if (timestamp.reset_count != 0) vk.CmdResetQueryPool(commands, pool, timestamp.index, timestamp.reset_count);
    vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, timestamp.index);
  }

  const DeviceFunctions& vk;
  VkCommandBuffer commands;
  const Executable* bound = nullptr;
};

}  // namespace

CommandPool::CommandPool(Context& context, Usage usage) : context_(context), usage_(usage) {
  auto info = make<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  if (usage == Usage::Batch) info.flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT;
  info.queueFamilyIndex = context.adapter().queue_family;
  pool_ = context.create(context.vk.CreateCommandPool, context.vk.DestroyCommandPool, info, "create a command pool");
}

CommandBuffer CommandPool::begin() {
  const DeviceFunctions& vk = context_.vk;
  const bool is_reused = usage_ == Usage::Batch && newest_;
  if (!is_reused) {
    auto info = make<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
    info.commandPool = pool_.get();
    info.commandBufferCount = 1;
    context_.retry([&] { return vk.AllocateCommandBuffers(context_.device(), &info, &newest_.handle_); },
                   "create a command buffer");
  }

  auto begin = make<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  if (usage_ == Usage::Graph) {
    begin.flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;  // a replay need not wait for the last one
    context_.check(vk.BeginCommandBuffer(newest_.handle_, &begin), "begin a command buffer");
    return newest_;
  }
  begin.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
  bool needs_reset = is_reused;
  const auto call = [&] {
    // A failure may leave the buffer in any state, so a retry resets it too.
    const VkResult reset =
        std::exchange(needs_reset, true) ? vk.ResetCommandPool(context_.device(), pool_.get(), 0) : VK_SUCCESS;
    return reset < 0 ? reset : vk.BeginCommandBuffer(newest_.handle_, &begin);
  };
  context_.retry(call, "begin a command buffer");
  return newest_;
}

void CommandPool::encode(CommandBuffer buffer, std::span<const detail::Command> commands) {
  CommandWriter writer{context_.vk, buffer.handle_};
  for (const detail::Command& command : commands) std::visit(writer, command.operation);
  const VkResult result = context_.vk.EndCommandBuffer(buffer.handle_);
  if (usage_ == Usage::Batch) context_.check_or_lose(result, "end a command buffer");
  context_.check(result, "end a command buffer");
}

void submit(Context& context, int stream, const Submission& submission) {
  const bool waits = submission.wait.timeline != nullptr;
  VkSemaphore awaited = waits ? submission.wait.timeline->handle() : VK_NULL_HANDLE;
  VkSemaphore signalled = submission.signal.timeline->handle();
  const VkPipelineStageFlags held = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const std::array buffers = {submission.first.handle(), submission.second.handle()};

  auto values = make<VkTimelineSemaphoreSubmitInfo>(VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
  auto info = make<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.pNext = &values;
  info.waitSemaphoreCount = values.waitSemaphoreValueCount = waits ? 1 : 0;
  info.pWaitSemaphores = &awaited;
  info.pWaitDstStageMask = &held;
  values.pWaitSemaphoreValues = &submission.wait.value;
  info.commandBufferCount = submission.second ? 2 : 1;
  info.pCommandBuffers = buffers.data();
  info.signalSemaphoreCount = values.signalSemaphoreValueCount = 1;
  info.pSignalSemaphores = &signalled;
  values.pSignalSemaphoreValues = &submission.signal.value;
  context.require_alive();
  context.submit(stream, info);
}

}  // namespace ingot::vulkan
