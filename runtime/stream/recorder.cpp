#include "runtime/stream/recorder.h"

#include <utility>

#include "runtime/base/bytes.h"
#include "runtime/stream/flusher.h"

namespace ingot::detail {
namespace {

using vulkan::make;

// A submission costs as much as dozens of small commands. It is worth that at the first review if the device is short
// of work; otherwise the batch grows up to its limits.
constexpr uint32_t kCommandsPerReview = 128;
constexpr uint64_t kFirstReviewShare = 32;  // of the most work in a batch

void count(std::atomic<uint64_t>& counter, uint64_t amount = 1) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

uint64_t max_batch_work(const DeviceProperties& device) {
  // Memory size stands in for speed, which no driver reports.
  return std::clamp(device.kind == DeviceKind::Discrete ? device.total_memory / 64 : 0, 64 * kMiB, 2 * kGiB);
}

Recorder::Recorder(vulkan::Context& context, Flusher& flusher, int stream)
    : context_(context),
      flusher_(flusher),
      stream_(stream),
      max_work_(max_batch_work(context.adapter().properties)),
      timeline_(context),
      barriers_(context.vk) {}

void Recorder::prepare(Batch& batch) {
  const vulkan::DeviceFunctions& vk = context_.vk;
  if (batch.commands != VK_NULL_HANDLE) {
    context_.retry([&] { return vk.ResetCommandPool(context_.device(), batch.pool.get(), 0); }, "reset a command pool");
    batch.retained.clear();
    return;
  }
  auto pool = make<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  pool.flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT;
  pool.queueFamilyIndex = context_.adapter().queue_family;
  batch.pool = context_.create(vk.CreateCommandPool, vk.DestroyCommandPool, pool, "create a command pool");
  auto buffer = make<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  buffer.commandPool = batch.pool.get();
  buffer.commandBufferCount = 1;
  context_.retry([&] { return vk.AllocateCommandBuffers(context_.device(), &buffer, &batch.commands); },
                 "create a command buffer");
  batch.retained.reserve(kMaxBatchCommands);
}

Recorder::Batch& Recorder::begin_batch(uint64_t value) {
  Batch& batch = batches_.at(value % kMaxBatches);
  if (batch.begun) return batch;
  // This wait is what stops the host from running ahead without bound.
  if (value > kMaxBatches) timeline_.wait(value - kMaxBatches);
  prepare(batch);
  auto begin = make<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  begin.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
  bool tried = false;
  const auto call = [&] {
    // A failure may leave the buffer in any state.
    const VkResult reset =
        std::exchange(tried, true) ? context_.vk.ResetCommandPool(context_.device(), batch.pool.get(), 0) : VK_SUCCESS;
    return reset < 0 ? reset : context_.vk.BeginCommandBuffer(batch.commands, &begin);
  };
  context_.retry(call, "begin a command buffer");
  batch.begun = true;
  return batch;
}

VkCommandBuffer Recorder::open() {
  if (batch_ != nullptr) return batch_->commands;
  context_.require_alive();
  const uint64_t value = submitted() + 1;
  batch_ = &begin_batch(value);
  bound_ = VK_NULL_HANDLE;
  commands_ = 0;
  work_ = 0;
  review_at_commands_ = kCommandsPerReview;
  review_at_work_ = max_work_ / kFirstReviewShare;
  hurried_.store(false, std::memory_order_relaxed);
  end_.store(value);
  flusher_.wake();
  return batch_->commands;
}

VkCommandBuffer Recorder::begin_command(const Command& command) {
  VkCommandBuffer commands = open();
  if (barriers_.precede(commands, command)) count(barrier_count_);
  if (command.pipeline != nullptr && (*command.pipeline)->handle.get() != bound_) {
    retain(*command.pipeline);
    bound_ = (*command.pipeline)->handle.get();
    context_.vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, bound_);
  }
  return commands;
}

void Recorder::end_command(uint64_t work) {
  count(command_count_);
  ++commands_;
  work_ += std::min(work, max_work_);
  if (should_submit()) commit();
}

bool Recorder::should_submit() {
  if (commands_ >= kMaxBatchCommands || work_ >= max_work_) return true;
  if (commands_ < review_at_commands_ && work_ < review_at_work_ && !hurried_.load(std::memory_order_relaxed)) {
    return false;
  }
  hurried_.store(false, std::memory_order_relaxed);
  review_at_commands_ = commands_ + kCommandsPerReview;
  review_at_work_ = work_ + (max_work_ / kFirstReviewShare);
  // One batch running and one queued behind it keep the device busy.
  return submitted() < 2 || timeline_.reached(submitted() - 1);
}

void Recorder::wait_on_device(const vulkan::Timeline& other, uint64_t value) {
  // A wait holds back its whole batch, so it starts one.
  commit();
  open();
  awaited_ = other.handle();
  awaited_value_ = value;
}

void Recorder::wait_on_host(uint64_t value) {
  if (value > submitted()) commit();
  timeline_.wait(value);
}

void Recorder::finish_commands(bool for_host) {
  if (batch_ != nullptr) barriers_.finish(batch_->commands, for_host);
}

void Recorder::commit_with(VkCommandBuffer recorded, uint64_t commands, uint64_t barriers) {
  open();
  submit(recorded);
  barriers_.follow_others();
  count(command_count_, commands);
  count(barrier_count_, barriers);
}

void Recorder::submit(VkCommandBuffer appended) {
  if (batch_ == nullptr) return;
  // Orders this batch before the next, and lets the host read its results: a semaphore does neither.
  finish_commands(/*for_host=*/true);
  batch_->begun = false;
  VkCommandBuffer commands = std::exchange(batch_, nullptr)->commands;
  VkSemaphore awaited = std::exchange(awaited_, VK_NULL_HANDLE);
  context_.check_or_lose(context_.vk.EndCommandBuffer(commands), "end a command buffer");

  const uint64_t value = end();
  VkSemaphore signalled = timeline_.handle();
  const VkPipelineStageFlags held = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  auto values = make<VkTimelineSemaphoreSubmitInfo>(VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
  auto info = make<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.pNext = &values;
  info.waitSemaphoreCount = values.waitSemaphoreValueCount = awaited != VK_NULL_HANDLE ? 1 : 0;
  info.pWaitSemaphores = &awaited;
  info.pWaitDstStageMask = &held;
  values.pWaitSemaphoreValues = &awaited_value_;
  const std::array buffers = {commands, appended};
  info.commandBufferCount = appended != VK_NULL_HANDLE ? 2 : 1;
  info.pCommandBuffers = buffers.data();
  info.signalSemaphoreCount = values.signalSemaphoreValueCount = 1;
  info.pSignalSemaphores = &signalled;
  values.pSignalSemaphoreValues = &value;
  context_.require_alive();
  context_.submit(stream_, info);
  submitted_.store(value, std::memory_order_release);
  // The host often waits next, and then this costs nothing.
  try {
    if (value >= kMaxBatches && timeline_.reached(value + 1 - kMaxBatches)) begin_batch(value + 1);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the work was submitted, and `open` tries again
  }
}

}  // namespace ingot::detail
