#include "runtime/stream/batcher.h"

#include <utility>

namespace ingot::detail {
namespace {

// A submission costs as much as dozens of small commands. So a batch is reviewed now and then, and submitted early only
// if the device is short of work.
constexpr uint64_t kReviewsByBytes = 32;

void count(std::atomic<uint64_t>& counter, uint64_t amount = 1) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

Batcher::Batcher(DeviceServices& owner, int stream_id)
    : StreamProgress(owner.context, stream_id, std::chrono::microseconds(owner.profile.runtime.max_spin_us)),
      device(owner),
      builder_(list_, owner.batch_limits) {}

Batcher::Slot& Batcher::begin_slot(uint64_t batch) {
  Slot& slot = slots_.at(batch % kMaxPendingBatches);
  if (slot.begun) return slot;
  if (batch > kMaxPendingBatches) timeline.wait(batch - kMaxPendingBatches);
  if (!slot.pool) slot.pool.emplace(device.context, vulkan::CommandPool::Usage::Batch);
  slot.begun = slot.pool->begin();
  slot.retained.clear();
  return slot;
}

void Batcher::open_batch() {
  device.context.require_alive();
  const uint64_t batch = submitted() + 1;
  begin_slot(batch);
  is_open_ = true;
  schedule_review();
  end_.store(batch);
  device.flusher.wake();
}

void Batcher::schedule_review() {
  hurried_.store(false, std::memory_order_relaxed);
  review_at_commands_ = builder_.commands() + device.profile.runtime.commands_per_submit;
  review_at_bytes_ = builder_.work().bytes + (device.batch_limits.max_work.bytes / kReviewsByBytes);
}

void Batcher::order(const Command& command) {
  open();
  if (builder_.order(command)) count(barrier_count_);
}

void Batcher::append(const Command& command) {
  builder_.append(command);
  count(command_count_);
}

void Batcher::append(const Timestamp& timestamp) {
  open();
  list_.push_back({timestamp});
}

void Batcher::submit_if_due() {
  if (builder_.is_full()) return submit();
  if (builder_.commands() < review_at_commands_ && builder_.work().bytes < review_at_bytes_ &&
      !hurried_.load(std::memory_order_relaxed)) {
    return;
  }
  schedule_review();
  // One batch running and one queued behind it keep the device busy.
  if (submitted() < 2 || timeline.reached(submitted() - 1)) submit();
}

void Batcher::full_barrier(bool for_host) {
  if (is_open_) builder_.full_barrier(for_host);
}

void Batcher::wait_on_device(const StreamProgress& other, uint64_t batch) {
  // A wait holds back its whole batch, so it starts one.
  submit();
  open();
  awaited_ = {&other.timeline, batch};
}

void Batcher::submit(const GraphExecutable::Batch& replayed) {
  open();
  submit_with(replayed.buffer);
  builder_.follow_unknown_commands();
  count(command_count_, replayed.commands);
  count(barrier_count_, replayed.barriers);
}

void Batcher::submit_and_wait(uint64_t batch) {
  if (batch > submitted()) submit();
  timeline.wait(batch);
}

void Batcher::begin_deferral() {
  open();
  if (deferring_ == Deferring::No) deferring_ = Deferring::WithinBatch;
}

void Batcher::end_deferral() {
  if (std::exchange(deferring_, Deferring::No) == Deferring::Overrunning) overruns_.end(end());
}

void Batcher::submit_with(vulkan::CommandBuffer appended) {
  if (!std::exchange(is_open_, false)) return;
  const uint64_t batch = end();
  if (deferring_ == Deferring::WithinBatch) {
    overruns_.begin(batch, /*finished=*/blocking_batch());
    deferring_ = Deferring::Overrunning;
  }
  Slot& slot = slots_.at(batch % kMaxPendingBatches);
  const vulkan::CommandBuffer buffer = std::exchange(slot.begun, {});
  builder_.end_batch();
  slot.pool->encode(buffer, list_.commands());
  list_.clear(slot.retained);
  vulkan::submit(
      device.context, id,
      {.wait = std::exchange(awaited_, {}), .first = buffer, .second = appended, .signal = {&timeline, batch}});
  submitted_.store(batch, std::memory_order_release);
  if (deferring_ != Deferring::No) open_batch();
  // The host often waits next, and then this costs nothing.
  try {
    if (batch >= kMaxPendingBatches && timeline.reached(blocking_batch())) begin_slot(batch + 1);
    if (device.faults.is_tracking()) device.faults.poll();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the work was submitted, and both are tried again
  }
}

}  // namespace ingot::detail
