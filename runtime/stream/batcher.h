// Gathers a stream's commands in a list, decides when they make a batch, and then has them encoded and submitted. The
// caller holds the stream's lock.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "runtime/command/batch_builder.h"
#include "runtime/graph/graph_executable.h"
#include "runtime/stream/device_services.h"
#include "runtime/vulkan/command_buffer.h"

namespace ingot::detail {

class Batcher : public StreamProgress {
 public:
  // The host runs no further ahead of the device.
  static constexpr uint64_t kMaxPendingBatches = 32;

  Batcher(DeviceServices& owner, int stream_id);

  // Needs no lock.
  uint64_t barrier_count() const { return barrier_count_.load(std::memory_order_relaxed); }

  // The batch that has to finish before `count` batches, from the open one on, can be filled without a wait.
  uint64_t blocking_batch(uint64_t count = 1) const {
    return std::max(submitted() + count, kMaxPendingBatches) - kMaxPendingBatches;
  }
  bool has_room_for(Work work) const { return builder_.has_room_for(work); }

  void open() {
    if (!is_open_) open_batch();
  }
  // A dispatch or a transfer takes these three steps.
  void order(const Command& command);
  void append(const Command& command);
  void submit_if_due();

  void append(const Timestamp& timestamp);
  // Keeps `object` alive until the open batch has finished.
  void retain(std::shared_ptr<const void> object) { list_.retain(std::move(object)); }
  // See BatchBuilder::full_barrier.
  void full_barrier(bool for_host);
  // Holds back later work until `other` finishes a batch, which must have been submitted.
  void wait_on_device(const StreamProgress& other, uint64_t batch);

  void submit() { submit_with({}); }
  // Ends the open batch with one of a graph's, and submits both at once.
  void submit(const GraphExecutable::Batch& replayed);
  // Waits, and is not interrupted if the caller holds the lock.
  void submit_and_wait(uint64_t batch);

  DeviceServices& device;

 protected:
  // From the first of these to the second, some issued work has yet to be recorded, and a batch stays open for it.
  void begin_deferral();
  void end_deferral();
  bool has_commands() const { return builder_.commands() != 0; }

 private:
  // What a batch needs until it has finished.
  struct Slot {
    std::optional<vulkan::CommandPool> pool;
    vulkan::CommandBuffer begun;
    Retained retained;
  };

  Slot& begin_slot(uint64_t batch);
  void open_batch();
  void schedule_review();
  void submit_with(vulkan::CommandBuffer appended);

  std::array<Slot, kMaxPendingBatches> slots_;
  std::atomic<uint64_t> barrier_count_ = 0;

  enum class Deferring : uint8_t { No, WithinBatch, Overrunning };
  Deferring deferring_ = Deferring::No;

  // The open batch.
  bool is_open_ = false;
  CommandList list_;
  BatchBuilder builder_;
  vulkan::TimelinePoint awaited_;
  uint64_t review_at_commands_ = 0;
  uint64_t review_at_bytes_ = 0;
};

}  // namespace ingot::detail
