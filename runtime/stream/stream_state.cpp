#include "runtime/stream/stream_state.h"

#include "runtime/base/bytes.h"
#include "runtime/debug/print_text.h"

namespace ingot::detail {

StreamState::StreamState(DeviceServices& owner, int stream_id)
    : Batcher(owner, stream_id),
      arguments(*this, vulkan::MemoryKind::Shared, /*chunk_size=*/2 * kMaxArgumentBytes, /*chunks=*/3),
      uploads(*this, vulkan::MemoryKind::Host, /*chunk_size=*/4 * kMiB, /*chunks=*/8),
      completions(timeline),
      reports_(owner),
      profiler_(*this, stream_lock) {}

bool StreamState::try_commit() {
  device.context.require_alive();
  const std::unique_lock held(stream_lock, std::try_to_lock);
  if (!held) return false;
  flush_deferred();
  submit();
  return true;
}

void StreamState::commit_left(std::chrono::nanoseconds left_for) {
  constexpr double kMaxPatienceSeconds = 0.02;
  device.context.require_alive();
  const std::unique_lock held(stream_lock, std::try_to_lock);
  if (!held) return;
  if (is_deferring() && has_commands()) {
    if (timeline.reached(blocking_batch(2))) submit();
    return;
  }
  // More may come to fuse it with. An idle device waits for that no longer than the work would take.
  const double patience =
      min_patience_ + std::min(device.profile.seconds_to_move(deferred_bytes_), kMaxPatienceSeconds);
  if (is_deferring() && (std::chrono::duration<double>(left_for).count() < patience || !has_finished(submitted())))
    return;
  try {
    flush_deferred();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::OutOfMemory) throw;  // the next user of the stream meets that again
    return;
  }
  submit();
}

void StreamState::prepare_to_defer(uint64_t bytes) {
  if (capture_) return;
  // A flush cannot release the lock or be interrupted, so it should find room for all its batches.
  const uint64_t batches =
      std::min(2 + ((deferred_bytes_ + bytes) / device.batch_limits.max_work.bytes), kMaxPendingBatches / 2);
  if (!timeline.known_reached(blocking_batch(batches))) wait_for_room(batches);
  if (has_commands()) submit_if_due();
}

void StreamState::announce(const Command& command) {
  if (device.captures.any()) declare_to_captures(command);
  if (!capture_ && device.faults.is_tracking()) device.faults.on_command(*this, command);
}

void StreamState::defer(DeferredWork& work, uint64_t bytes, double min_patience) {
  min_patience_ = min_patience;
  if (!capture_) begin_deferral();
  deferred_.store(&work, std::memory_order_relaxed);
  deferred_bytes_ += bytes;
  deferral_count_.store(deferral_count() + 1, std::memory_order_relaxed);
}

void StreamState::flush() {
  const auto finish = [](StreamState* stream) {
    stream->is_flushing_ = false;
    stream->author = nullptr;
  };
  const std::unique_ptr<StreamState, decltype(finish)> flushing(this, finish);
  is_flushing_ = true;
  stream_lock.as_outer_holder([&] { deferred_.load(std::memory_order_relaxed)->flush(); });
  deferred_.store(nullptr, std::memory_order_relaxed);
  deferred_bytes_ = 0;
  end_deferral();
}

VectorClock StreamState::commit() {
  const auto held = lock();
  submit();
  if (completions.has_deferred()) completions.add_deferred(submitted());
  waited_for_.at(id) = submitted();
  return waited_for_;
}

void StreamState::wait(uint64_t batch) {
  device.streams.wait(*this, batch, Wait::Requested);
  show_printed_text();
}

void StreamState::show_printed_text() {
  if (!logs.has_text()) return;
  // A later kernel may be halfway through a message. The first wait can be interrupted, and leaves the second little.
  device.streams.wait(*this, commit().at(id), Wait::Requested);
  auto held = lock();
  submit();
  const std::string text = logs.take_text();
  held.unlock();
  show_text(text);
}

void StreamState::refuse_capture(const char* action) const {
  if (!is_capturing()) return;
  fail(ErrorKind::InvalidArgument, std::string(action) + " is not possible while a graph is capturing the stream");
}

bool StreamState::is_observed() const {
  return device.captures.any() || any_profile_running.load(std::memory_order_relaxed);
}

void StreamState::wait_for_room(uint64_t batches, const Ring* ring, uint64_t size) {
  while (true) {
    const uint64_t batch = std::max(blocking_batch(batches), size != 0 ? ring->blocking_batch(size) : 0);
    if (timeline.known_reached(batch)) return;
    if (batch > submitted()) submit();
    stream_lock.while_released([&] { device.streams.wait(*this, batch, Wait::Implicit); });
  }
}

void StreamState::check_captures(std::span<const Command> commands) {
  for (const auto& open : device.captures.list()) {
    for (const Command& command : commands) open->check_outside(command.uses);
  }
}

void StreamState::declare_to_captures(const Command& command) {
  capture_ ? capture_->declare(command.uses) : check_captures({&command, 1});
}

void StreamState::record(const Command& command, const std::shared_ptr<const CapturedDispatch>& snapshot) {
  ++record_count_;
  if (device.captures.any()) [[unlikely]] {
    if (!is_flushing_) declare_to_captures(command);
    if (capture_) return capture_->add(command, id);
  }
  const Dispatch* dispatch = command.dispatch();
  if (dispatch != nullptr && dispatch->is_download) [[unlikely]] {
    // The host may next look at reports or at pinned memory. Making those readable takes over a microsecond.
    full_barrier(device.faults.is_tracking() || !logs.empty() || device.pinned.stats().segments.current != 0);
  }
  const bool is_profiled = any_profile_running.load(std::memory_order_relaxed);
  if (is_profiled) [[unlikely]] {
    profiler_.add(command, snapshot, author);
  } else {
    order(command);
    append(command);
  }
  if (!is_flushing_ && (device.faults.is_tracking() || (dispatch != nullptr && !dispatch->error_sources.empty()))) {
    device.faults.on_command(*this, command);
  }
  is_profiled ? profiler_.finish_command() : submit_if_due();
}

void StreamState::replay(const std::shared_ptr<const GraphExecutable>& graph) {
  // Half of the batches stay pending, so that the device has work.
  wait_for_room(std::min<uint64_t>(graph->batches().size(), kMaxPendingBatches / 2));
  refuse_capture("replaying a graph");
  stream_lock.keep();
  ++record_count_;
  if (device.captures.any()) check_captures(graph->list().commands());
  if (any_profile_running.load(std::memory_order_relaxed)) {
    // A profile times each command, so they are encoded afresh.
    for (const Command& command : graph->list().commands()) {
      if (command.is_barrier()) continue;
      reserve(command.work);
      profiler_.add(command, nullptr, nullptr);
      retain(graph);
      profiler_.finish_command();
    }
    submit();
  } else {
    for (const GraphExecutable::Batch& batch : graph->batches()) {
      if (!has_room_for(batch.work)) submit();
      open();
      retain(graph);
      submit(batch);
    }
  }
  if (graph->kernel_log()) logs.watch(graph->kernel_log(), *this);
  if (device.faults.is_tracking() || !graph->fallible_commands().empty()) {
    device.faults.on_replay(*this, {graph, &graph->list()}, graph->fallible_commands());
  }
}

void StreamState::watch_log(const std::shared_ptr<KernelLog>& log) {
  if (capture_) return;
  open();
  logs.watch(log, *this);
}

void StreamState::wait_for(StreamProgress& other, const VectorClock& point) {
  const uint64_t batch = point.at(other.id);
  if (!other.timeline.known_reached(batch)) {
    submit();
    reserve({});
    wait_on_device(other, batch);
  }
  for (size_t i = 0; i < point.size(); ++i) waited_for_.at(i) = std::max(waited_for_.at(i), point.at(i));
}

bool StreamState::join(const std::shared_ptr<StreamCapture>& capture) {
  if (capture_ == capture) return true;
  if (&capture->device != &device || capture_) {
    if (capture->is_closed()) return false;
    fail(ErrorKind::InvalidArgument, "an event that a graph has captured cannot be waited for by a stream of another " +
                                         std::string(capture_ ? "capture" : "device"));
  }
  if (!capture->add_stream(id)) return false;
  capture_ = capture;
  capture_pool_ = capture->pool;
  return true;
}

void StreamState::leave_capture() {
  if (DeferredWork* abandoned = deferred_.exchange(nullptr)) abandoned->discard();
  deferred_bytes_ = 0;
  capture_.reset();
  capture_pool_ = 0;
}

}  // namespace ingot::detail
