#include "runtime/stream/barriers.h"

#include "runtime/os/settings.h"

namespace ingot::detail {
namespace {

constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kHost = VK_PIPELINE_STAGE_HOST_BIT;

}  // namespace

Barriers::Barriers(const vulkan::DeviceFunctions& vk) : vk_(vk), always_(debug_options().barriers) {}

void Barriers::place(VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after) {
  auto memory = vulkan::make<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
  memory.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT;
  memory.dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  if ((before & kTransfer) != 0) memory.srcAccessMask |= VK_ACCESS_TRANSFER_WRITE_BIT;
  if ((after & kTransfer) != 0) memory.dstAccessMask |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  if ((after & kHost) != 0) memory.dstAccessMask |= VK_ACCESS_HOST_READ_BIT;
  vk_.CmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
  hazards_.clear();
  has_transfers_ = false;
  transfers_unordered_ = (after & kTransfer) == 0;
}

bool Barriers::precede(VkCommandBuffer commands, const Command& command) {
  const bool transfer = command.stage == Stage::Transfer;
  const bool needed =
      always_ || (transfer && transfers_unordered_) || (!command.continued && hazards_.conflict_with(command.uses));
  if (needed) {
    // A barrier that names transfers can stall further engines, so a run of dispatches leaves them out.
    const VkPipelineStageFlags stages = transfer || has_transfers_ ? kCompute | kTransfer : kCompute;
    place(commands, stages, stages);
  }
  hazards_.add(command.uses);
  has_transfers_ |= transfer;
  return needed;
}

void Barriers::finish(VkCommandBuffer commands, bool for_host) {
  const VkPipelineStageFlags stages = has_transfers_ ? kCompute | kTransfer : kCompute;
  place(commands, stages, for_host ? stages | kHost : stages);
}

}  // namespace ingot::detail
