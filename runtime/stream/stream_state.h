#pragma once

#include <deque>
#include <mutex>

#include "runtime/graph/graph_reports.h"
#include "runtime/graph/stream_capture.h"
#include "runtime/memory/ring.h"
#include "runtime/profile/observer.h"
#include "runtime/stream/bindings.h"
#include "runtime/stream/completions.h"
#include "runtime/stream/error_reports.h"
#include "runtime/stream/recorder.h"

namespace ingot::detail {

class DeviceState;

class StreamState {
 public:
  StreamState(DeviceState& owner, int stream_id);

  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock();
  // Takes the lock, which `end_encoder` releases.
  Bindings& begin_encoder();
  void end_encoder();
  // The caller holds the lock for a CommandBuffer between these two. The first resets its open encoders.
  void begin_command_buffer();
  void end_command_buffer() { --open_command_buffers_; }
  // Whether this thread has an encoder or a CommandBuffer open.
  bool is_held_by_caller();

  // Records a dispatch or a transfer, which `write` puts in the command buffer; a graph keeps a copy of it. `describe`
  // returns its CommandDescription, and is called only for a graph or a profile. The caller holds the lock.
  void record(const Command& command, const auto& describe, const auto& write) {
    if (capture_) [[unlikely]] {
      return capture_->add(command, describe(), write);
    }
    if (any_profile_running.load(std::memory_order_relaxed)) [[unlikely]] {
      return observer.record(command, describe(), std::cref(write));
    }
    write(recorder.begin_command(command));
    recorder.end_command(command.work);
  }
  // What the next command reads its bytes from, and reports to. The caller holds the lock.
  Ring::Piece take(Ring& ring, uint64_t size) { return capture_ ? capture_->take(size) : ring.take(size); }
  auto with_reports(const auto& use) { return capture_ ? capture_->with_reports(use) : use(errors); }

  bool is_capturing() const { return pool() != 0; }
  // Of the graph that is capturing the stream, or 0.
  PoolId pool() const { return pool_.load(std::memory_order_relaxed); }
  // The caller holds the lock.
  const std::shared_ptr<StreamCapture>& capture() const { return capture_; }
  void set_capture(std::shared_ptr<StreamCapture> capture, PoolId pool);
  // Fails if the stream is capturing. `action` begins the message.
  void refuse_capture(const char* action) const;

  // Commits, or returns false if another thread holds the lock.
  bool try_commit();
  // Commits, and returns the value that marks the end of the work.
  uint64_t commit();
  // Waits for a submitted value, holding no lock meanwhile, and fails with what kernels have reported. The program can
  // interrupt it.
  void wait(uint64_t value);
  bool has_reports() { return errors.any() || graph_reports.any(); }
  // Shows what kernels have printed, and returns the first error that they have reported.
  std::optional<Error> collect_reports();

  DeviceState& device;
  const int id;
  Recorder recorder;
  Ring arguments;
  Ring uploads;
  ErrorReports errors;
  GraphReports graph_reports;
  Completions completions;
  Observer observer{*this};

 private:
  std::recursive_mutex mutex_;
  std::deque<Bindings> bindings_;  // one for each open encoder, as they may nest
  size_t open_encoders_ = 0;
  size_t open_command_buffers_ = 0;
  std::shared_ptr<StreamCapture> capture_;
  std::atomic<PoolId> pool_ = 0;
};

}  // namespace ingot::detail
