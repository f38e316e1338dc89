#include "runtime/profile/observer.h"

#include "runtime/device/device_state.h"
#include "runtime/profile/collector.h"
#include "runtime/stream/stream_state.h"

namespace ingot::detail {
namespace {

constexpr uint32_t kQueriesPerBlock = 512;
// As many commands as the host can be ahead by.
constexpr size_t kMaxBlocks = 33;

}  // namespace

vulkan::Handle<VkQueryPool> Observer::deliver_oldest() {
  Block& block = blocks_.front();
  std::vector<uint64_t> ticks(block.queries);
  stream_.device.timestamps.read(block.pool.get(), 0, ticks);
  for (const Delivery& delivery : block.deliveries) {
    if (const std::shared_ptr<Collector> collector = delivery.collector.lock()) {
      collector->add_ticks(delivery.activity, ticks[delivery.first_query], ticks[delivery.first_query + 1]);
    }
  }
  vulkan::Handle<VkQueryPool> pool = std::move(block.pool);
  blocks_.pop_front();
  return pool;
}

Observer::Block& Observer::block_with_room() {
  if (!blocks_.empty() && blocks_.back().queries < kQueriesPerBlock) return blocks_.back();
  vulkan::Timeline& timeline = stream_.recorder.timeline();
  // The oldest of so many was submitted long ago.
  if (blocks_.size() == kMaxBlocks) timeline.wait(blocks_.front().last_batch);
  const bool reusable = !blocks_.empty() && timeline.reached(blocks_.front().last_batch);
  Block block{.pool = reusable ? deliver_oldest() : stream_.device.timestamps.create_pool(kQueriesPerBlock)};
  return blocks_.emplace_back(std::move(block));
}

void Observer::record(const Command& command, const CommandDescription& description,
                      const std::function<void(VkCommandBuffer)>& write) {
  const int64_t started = host_nanoseconds();
  const std::shared_ptr<const Collectors> collectors = running_collectors();
  const auto any_asks = [&](bool ProfileOptions::* option) {
    return std::ranges::any_of(*collectors, [&](const auto& collector) { return collector->options.*option; });
  };
  const vulkan::DeviceFunctions& vk = stream_.device.context.vk;
  Recorder& recorder = stream_.recorder;

  Block* block = any_asks(&ProfileOptions::timed) && stream_.device.timestamps.exist() ? &block_with_room() : nullptr;
  const auto stamp = [&](VkCommandBuffer commands) {
    if (block == nullptr) return;
    if (block->queries == 0) vk.CmdResetQueryPool(commands, block->pool.get(), 0, kQueriesPerBlock);
    vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, block->pool.get(), block->queries++);
    block->last_batch = recorder.end();
  };
  // A command that overlapped another would be charged for some of its time, or the other way round.
  const Command alone{command.stage, {&kUseOfEverything, 1}, command.work, false, command.pipeline};
  VkCommandBuffer commands = recorder.begin_command(block != nullptr ? alone : command);
  stamp(commands);
  write(commands);
  stamp(commands);

  const Interval recorded{started, host_nanoseconds()};
  for (const std::shared_ptr<Collector>& collector : *collectors) {
    const std::optional<size_t> activity = collector->add(stream_, description, command.continued, recorded);
    if (activity && block != nullptr) block->deliveries.push_back({collector, *activity, block->queries - 2});
  }
  recorder.end_command(command.work);
  if (any_asks(&ProfileOptions::wait_for_each)) recorder.wait_on_host(recorder.end());
}

void Observer::drain() {
  stream_.recorder.timeline().wait(stream_.commit());
  const auto lock = stream_.lock();
  // For another profile, more may have been timed meanwhile.
  while (!blocks_.empty()) {
    stream_.recorder.wait_on_host(blocks_.front().last_batch);
    deliver_oldest();
  }
}

}  // namespace ingot::detail
