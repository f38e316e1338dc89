// What the layers below a stream need of it: how far its work has got. Safe from any thread.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "runtime/limits.h"
#include "runtime/sync/overruns.h"
#include "runtime/vulkan/timeline.h"

namespace ingot::detail {

// A point in a device's work: for each stream, the last batch that comes before it.
using VectorClock = std::array<uint64_t, kMaxStreams>;

// Batches count from 1, and batch n signals the value n on the timeline.
class StreamProgress {
 public:
  StreamProgress(vulkan::Context& context, int stream_id, std::chrono::microseconds max_spin)
      : id(stream_id), timeline(context, max_spin) {}
  virtual ~StreamProgress() = default;

  // The last batch with recorded work, which may still be open.
  uint64_t end() const { return end_.load(); }
  uint64_t submitted() const { return submitted_.load(std::memory_order_acquire); }
  bool has_finished(uint64_t batch) { return batch <= submitted() && timeline.reached(batch); }
  // The same for all that had been issued while `batch` was the end, which includes deferred work.
  bool has_finished_issued(uint64_t batch) { return batch <= submitted() && has_finished(overruns_.completing(batch)); }
  uint64_t command_count() const { return command_count_.load(std::memory_order_relaxed); }
  uint64_t deferral_count() const { return deferral_count_.load(std::memory_order_relaxed); }

  // The pool of the graph that is capturing the stream, or 0.
  uint64_t capture_pool() const { return capture_pool_.load(std::memory_order_relaxed); }
  bool is_capturing() const { return capture_pool() != 0; }

  // Has the next command consider submitting.
  void hurry() { hurried_.store(true, std::memory_order_relaxed); }
  // Submits the open batch, or returns false if another thread holds the stream's lock.
  virtual bool try_commit() = 0;
  // For a stream on which nothing has been issued for this long. Deferred work may stay so.
  virtual void commit_left(std::chrono::nanoseconds left_for) = 0;
  virtual bool is_held_by_caller() = 0;

  const int id;
  vulkan::Timeline timeline;

 protected:
  // Written under the stream's lock.
  std::atomic<uint64_t> end_ = 0;
  std::atomic<uint64_t> submitted_ = 0;
  std::atomic<uint64_t> command_count_ = 0;
  std::atomic<uint64_t> deferral_count_ = 0;
  std::atomic<uint64_t> capture_pool_ = 0;
  std::atomic<bool> hurried_ = false;
  Overruns overruns_;
};

}  // namespace ingot::detail
