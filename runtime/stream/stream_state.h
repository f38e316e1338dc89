// Sends each of a stream's commands where it belongs: into a graph, or into the open batch, past the profiler and the
// tracking of errors.
#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "runtime/debug/log_watch.h"
#include "runtime/errors/report_buffers.h"
#include "runtime/stream/batcher.h"
#include "runtime/stream/completions.h"
#include "runtime/stream/deferred_work.h"
#include "runtime/stream/ring.h"
#include "runtime/stream/stream_lock.h"
#include "runtime/stream/stream_profiler.h"

namespace ingot::detail {

class StreamState final : public Batcher {
 public:
  StreamState(DeviceServices& owner, int stream_id);

  [[nodiscard]] std::unique_lock<StreamLock> lock() {
    device.context.require_alive();
    std::unique_lock held(stream_lock);
    flush_deferred();
    return held;
  }
  bool try_commit() override;
  void commit_left(std::chrono::nanoseconds left_for) override;
  bool is_held_by_caller() override { return stream_lock.is_held_by_caller(); }

  // Submits what has been recorded, and returns the point at which it ends.
  VectorClock commit();
  // Waits for a submitted batch, holding no lock meanwhile, and shows what kernels have printed.
  void wait(uint64_t batch);
  void show_printed_text();
  // Fails with any kernel's error that the observation tells this thread of.
  void raise_errors(const Observation& observation) {
    if (const std::optional<Error> error = device.faults.observe(observation)) fail(error->kind(), error->what());
  }
  // Fails if the stream is capturing. `action` begins the message.
  void refuse_capture(const char* action) const;
  // Whether a graph or a profile needs to see a transfer, so that the host cannot do it.
  bool is_observed() const;
  // Whether some work has been issued and not yet recorded. `lock` records it.
  bool is_deferring() const { return deferred_.load(std::memory_order_relaxed) != nullptr; }

  // The caller of the rest holds the lock.

  // Comes before a command: it does the waiting that the command would need, during which the lock may be released.
  // Returns `size` bytes for the command to read, from `ring` or from the graph.
  MappedBytes reserve(Work work, Ring* ring = nullptr, uint64_t size = 0) {
    if (!capture_) [[likely]] {
      if (!has_room_for(work)) submit();
      if (size != 0 || !timeline.known_reached(blocking_batch())) wait_for_room(1, ring, size);
    }
    if (size == 0) return {};
    return capture_ ? capture_->allocate_bytes(size) : ring->take(size);
  }
  // A dispatch or a transfer. `snapshot` is for a profile that keeps arguments.
  void record(const Command& command, const std::shared_ptr<const CapturedDispatch>& snapshot = nullptr);
  // Counts calls of `record` and `replay`, so that a caller can tell whether another's work followed its own.
  uint64_t record_count() const { return record_count_; }
  void replay(const std::shared_ptr<const GraphExecutable>& graph);

  // See runtime/api/deferral.h.
  void prepare_to_defer(uint64_t bytes);
  void announce(const Command& command);
  void defer(DeferredWork& work, uint64_t bytes, double min_patience);
  void flush_deferred() {
    if (is_deferring() && !is_flushing_) flush();
  }

  ReportBuffers& reports() { return capture_ ? capture_->reports : reports_; }
  // The next command prints to this log.
  void watch_log(const std::shared_ptr<KernelLog>& log);
  // Makes later work wait for a point in another stream's.
  void wait_for(StreamProgress& other, const VectorClock& point);

  const std::shared_ptr<StreamCapture>& capture() const { return capture_; }
  // False if the capture has ended.
  bool join(const std::shared_ptr<StreamCapture>& capture);
  void leave_capture();

  StreamLock stream_lock;
  Ring arguments;
  Ring uploads;
  LogWatch logs;
  Completions completions;
  const Author* author = nullptr;  // of the deferred work that is being recorded

 private:
  void wait_for_room(uint64_t batches, const Ring* ring = nullptr, uint64_t size = 0);
  void check_captures(std::span<const Command> commands);
  void declare_to_captures(const Command& command);
  void flush();

  ReportBuffers reports_;
  StreamProfiler profiler_;
  std::shared_ptr<StreamCapture> capture_;
  VectorClock waited_for_{};
  uint64_t record_count_ = 0;

  std::atomic<DeferredWork*> deferred_ = nullptr;  // while there is some
  uint64_t deferred_bytes_ = 0;
  double min_patience_ = 0;
  bool is_flushing_ = false;  // its commands have been announced
};

}  // namespace ingot::detail
