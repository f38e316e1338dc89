#include "runtime/api/forwarded_memory.h"

#include "runtime/stream.h"
#include "runtime/stream/transfer.h"

namespace ingot {

struct ForwardedMemory::State {
  detail::StreamState& stream;
  detail::VectorClock filled;
  std::vector<Span> memory = {};
  detail::ThreadId thread = detail::this_thread_id();
};

ForwardedMemory::ForwardedMemory(Stream& stream, const std::vector<Span>& host_spans) {
  auto state = std::make_unique<State>(State{stream.state(), stream.state().commit()});
  for (const Span& span : host_spans) {
    const auto* pointer = reinterpret_cast<const void*>(span.address);
    if (const auto pinned = detail::claim_pinned(state->stream, pointer, span.size)) state->memory.push_back(*pinned);
  }
  state_ = std::move(state);
}

ForwardedMemory::~ForwardedMemory() = default;

std::optional<Error> ForwardedMemory::take_error() const {
  detail::StreamState& stream = state_->stream;
  stream.device.streams.wait(stream, state_->filled.at(stream.id), detail::Wait::Implicit);
  return stream.device.faults.observe({.kind = detail::Observation::Kind::Forward,
                                       .finished = state_->filled,
                                       .memory = state_->memory,
                                       .thread = state_->thread});
}

}  // namespace ingot
