#include "runtime/stream.h"

#include "runtime/api/completion.h"
#include "runtime/stream/download.h"
#include "runtime/stream/stream_state.h"
#include "runtime/stream/transfer.h"

namespace ingot {

using detail::Observation;
using detail::VectorClock;

Stream::Stream(Device& device, std::unique_ptr<detail::StreamState> state)
    : device_(device), id_(state->id), state_(std::move(state)) {}

Stream::~Stream() = default;

void Stream::upload(Span destination, const void* source) {
  if (destination.size != 0) state_->refuse_capture("copying from host memory that is not pinned");
  detail::upload(*state_, destination, source);
}

void Stream::download(void* destination, Span source) {
  detail::download(*state_, destination, source);
}

void Stream::upload_async(Span destination, const void* source) {
  if (const std::optional<Span> pinned = detail::claim_pinned(*state_, source, destination.size)) {
    copy(destination, *pinned);
  } else {
    upload(destination, source);
  }
}

void Stream::download_async(void* destination, Span source) {
  if (const std::optional<Span> pinned = detail::claim_pinned(*state_, destination, source.size)) {
    copy(*pinned, source);
  } else {
    download(destination, source);
  }
}

void Stream::copy(Span destination, Span source) {
  detail::copy(*state_, destination, source);
}

void Stream::fill(Span destination, uint8_t value) {
  detail::fill(*state_, destination, value);
}

void Stream::commit() {
  state_->commit();
}

bool Stream::query() {
  state_->refuse_capture("asking whether work has finished");
  const VectorClock end = state_->commit();
  if (!state_->timeline.reached(end.at(id_))) return false;
  state_->raise_errors({Observation::Kind::Wait, end});
  return true;
}

void Stream::synchronize() {
  state_->refuse_capture("waiting for work");
  const VectorClock end = state_->commit();
  state_->wait(end.at(id_));
  state_->raise_errors({Observation::Kind::Wait, end});
}

void Stream::on_completion(std::function<void()> callback) {
  const auto held = state_->lock();
  state_->refuse_capture("adding a completion callback");
  state_->completions.add(state_->commit().at(id_), std::move(callback));
}

void on_completion_of_next_commit(Stream& stream, std::function<void()> callback) {
  const auto held = stream.state().lock();
  stream.state().refuse_capture("adding a completion callback");
  stream.state().completions.defer(std::move(callback));
}

StreamCounters Stream::counters() const {
  if (state_->is_deferring()) state_->lock().unlock();
  return {state_->command_count(), state_->barrier_count(), state_->submitted()};
}

}  // namespace ingot
