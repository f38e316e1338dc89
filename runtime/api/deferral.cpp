#include "runtime/api/deferral.h"

#include "runtime/stream/stream_state.h"

namespace ingot {

using detail::any_profile_running;

Deferral::Deferral(Stream& stream, uint64_t bytes) : stream_(stream.state()), bytes_(bytes) {
  stream_.device.context.require_alive();
  std::unique_lock held(stream_.stream_lock);
  const bool waits_for_each =
      any_profile_running.load(std::memory_order_relaxed) && detail::any_profile_asks(&ProfileOptions::wait_for_each);
  is_possible_ = stream_.stream_lock.depth() == 1 && !waits_for_each;
  if (is_possible_) stream_.prepare_to_defer(bytes);
  held.release();
}

Deferral::~Deferral() {
  stream_.stream_lock.unlock();
}

void Deferral::flush() {
  stream_.flush_deferred();
}

bool Deferral::needs_uses() const {
  return stream_.device.captures.any() || stream_.device.faults.is_tracking();
}

void Deferral::announce(std::span<const detail::Use> uses) {
  stream_.announce({.operation = detail::Dispatch{}, .uses = uses});
}

Authorship Deferral::defer(detail::DeferredWork& work, double min_patience) {
  Authorship author;
  if (any_profile_running.load(std::memory_order_relaxed)) author = std::make_shared<detail::Author>();
  stream_.defer(work, bytes_, min_patience);
  return author;
}

void attribute_next_commands(Stream& stream, const Authorship& author) {
  stream.state().author = author.get();
}

uint64_t commands_recorded(Stream& stream) {
  return stream.state().record_count();
}

bool is_capturing(Stream& stream) {
  return stream.state().is_capturing();
}

}  // namespace ingot
