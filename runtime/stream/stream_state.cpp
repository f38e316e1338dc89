#include "runtime/stream/stream_state.h"

#include "runtime/base/bytes.h"
#include "runtime/debug/print_text.h"
#include "runtime/device/device_state.h"

namespace ingot::detail {

StreamState::StreamState(DeviceState& owner, int stream_id)
    : device(owner),
      id(stream_id),
      recorder(owner.context, owner.flusher, stream_id),
      arguments(owner, recorder, vulkan::MemoryKind::Shared, 2 * Encoder::kMaxBytes, 3),
      uploads(owner, recorder, vulkan::MemoryKind::Host, 4 * kMiB, 8),
      errors(owner),
      completions(recorder.timeline()) {}

std::unique_lock<std::recursive_mutex> StreamState::lock() {
  device.context.require_alive();
  return std::unique_lock(mutex_);
}

Bindings& StreamState::begin_encoder() {
  auto held = lock();
  if (open_encoders_ == bindings_.size()) bindings_.emplace_back();
  Bindings& bindings = bindings_[open_encoders_++];
  bindings.reset();
  held.release();
  return bindings;
}

void StreamState::end_encoder() {
  --open_encoders_;
  mutex_.unlock();
}

void StreamState::begin_command_buffer() {
  ++open_command_buffers_;
  for (size_t i = 0; i < open_encoders_; ++i) bindings_[i].reset();
}

bool StreamState::is_held_by_caller() {
  const std::unique_lock held(mutex_, std::try_to_lock);
  return held && open_encoders_ + open_command_buffers_ != 0;
}

bool StreamState::try_commit() {
  device.context.require_alive();
  const std::unique_lock held(mutex_, std::try_to_lock);
  if (held) recorder.commit();
  return held.owns_lock();
}

uint64_t StreamState::commit() {
  const auto held = lock();
  recorder.commit();
  return recorder.submitted();
}

void StreamState::wait(uint64_t value) {
  device.context.require_alive();
  recorder.timeline().wait(value, [this] { device.check_interrupt(); });
  if (const std::optional<Error> error = collect_reports()) fail(error->kind(), error->what());
}

std::optional<Error> StreamState::collect_reports() {
  if (!has_reports()) return std::nullopt;
  Reported found;
  {
    // A later kernel may be halfway through the report, or about to make another.
    const auto held = lock();
    recorder.wait_on_host(recorder.end());
    errors.take(found);
    graph_reports.take(found);
  }
  show_text(found.text);
  return found.error;
}

void StreamState::set_capture(std::shared_ptr<StreamCapture> capture, PoolId pool) {
  const std::lock_guard held(mutex_);
  capture_ = std::move(capture);
  pool_ = pool;
}

void StreamState::refuse_capture(const char* action) const {
  if (!is_capturing()) return;
  fail(ErrorKind::InvalidArgument, std::string(action) + " is not possible while a graph is capturing the stream");
}

}  // namespace ingot::detail
