// Turns a stream's commands into batches: places barriers, and decides when to submit. Batch n signals the value n on
// the stream's timeline. The caller holds the stream's lock, except where a member says otherwise.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "runtime/stream/barriers.h"
#include "runtime/vulkan/timeline.h"

namespace ingot::detail {

class Flusher;

// With `max_batch_work`, this bounds a submission, which keeps desktop watchdogs quiet.
inline constexpr uint32_t kMaxBatchCommands = 256;
uint64_t max_batch_work(const DeviceProperties& device);

class Recorder {
 public:
  Recorder(vulkan::Context& context, Flusher& flusher, int stream);

  // These need no lock.
  vulkan::Timeline& timeline() { return timeline_; }
  // The value that marks the end of all recorded work.
  uint64_t end() const { return end_.load(); }
  uint64_t submitted() const { return submitted_.load(std::memory_order_acquire); }
  uint64_t command_count() const { return command_count_.load(std::memory_order_relaxed); }
  uint64_t barrier_count() const { return barrier_count_.load(std::memory_order_relaxed); }
  uint64_t max_work() const { return max_work_; }
  // Has the next command consider submitting.
  void hurry() { hurried_.store(true, std::memory_order_relaxed); }

  // StreamState::record puts every dispatch and transfer between these two.
  VkCommandBuffer begin_command(const Command& command);
  void end_command(uint64_t work);

  // The open batch, for what touches no memory.
  VkCommandBuffer open();
  // Keeps `object` alive until the open batch has finished.
  void retain(std::shared_ptr<const void> object) { batch_->retained.push_back(std::move(object)); }

  // Holds back later work until `other` reaches `value`, which must have been submitted.
  void wait_on_device(const vulkan::Timeline& other, uint64_t value);
  void wait_on_host(uint64_t value);
  // Later commands start only once the earlier ones have finished and, if asked, the host can read their results.
  void finish_commands(bool for_host);
  void commit() { submit(VK_NULL_HANDLE); }
  // Ends the open batch with a command buffer that was recorded earlier, and submits both at once.
  void commit_with(VkCommandBuffer recorded, uint64_t commands, uint64_t barriers);

 private:
  static constexpr size_t kMaxBatches = 32;

  struct Batch {
    vulkan::Handle<VkCommandPool> pool;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    std::vector<std::shared_ptr<const void>> retained;
    bool begun = false;
  };

  void prepare(Batch& batch);
  Batch& begin_batch(uint64_t value);
  void submit(VkCommandBuffer appended);
  bool should_submit();

  vulkan::Context& context_;
  Flusher& flusher_;
  const int stream_;
  const uint64_t max_work_;
  vulkan::Timeline timeline_;
  std::array<Batch, kMaxBatches> batches_;

  std::atomic<uint64_t> end_ = 0;
  std::atomic<uint64_t> submitted_ = 0;
  std::atomic<uint64_t> command_count_ = 0;
  std::atomic<uint64_t> barrier_count_ = 0;
  std::atomic<bool> hurried_ = false;

  // The open batch.
  Batch* batch_ = nullptr;
  VkPipeline bound_ = VK_NULL_HANDLE;
  VkSemaphore awaited_ = VK_NULL_HANDLE;
  uint64_t awaited_value_ = 0;
  Barriers barriers_;
  uint32_t commands_ = 0;
  uint64_t work_ = 0;
  uint32_t review_at_commands_ = 0;
  uint64_t review_at_work_ = 0;
};

}  // namespace ingot::detail
