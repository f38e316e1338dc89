#include "runtime/event.h"

#include <mutex>

#include "runtime/stream.h"
#include "runtime/stream/stream_state.h"

namespace ingot {

struct Event::State {
  // Always submitted, so that no wait on the device can come before its signal.
  struct Point {
    uint64_t batch() const { return clock.at(stream->id); }
    void raise_errors() const {
      stream->raise_errors({.kind = detail::Observation::Kind::Wait, .finished = clock, .epoch = fault_epoch});
    }
    void wait() const {
      stream->wait(batch());
      raise_errors();
    }

    detail::StreamState* stream = nullptr;
    detail::VectorClock clock = {};
    uint64_t fault_epoch = 0;
    std::shared_ptr<const detail::Timestamp> timestamp = {};
    std::shared_ptr<detail::StreamCapture> capture = {};  // then there is no more than this
  };

  Point get() const {
    detail::require_driver();
    const std::lock_guard lock(mutex);
    return point;
  }

  Point get_uncaptured(const char* op) const {
    Point found = get();
    if (found.capture) {
      fail(ErrorKind::InvalidArgument,
           std::string(op) + ": the event was recorded while a graph was capturing, so only streams can wait for it");
    }
    return found;
  }

  bool timed = false;
  mutable std::mutex mutex;
  Point point;
};

Event::Event(bool timed) : state_(std::make_unique<State>()) {
  state_->timed = timed;
}

Event::~Event() = default;
Event::Event(Event&&) noexcept = default;
Event& Event::operator=(Event&&) noexcept = default;

void Event::record(Stream& stream) {
  State::Point point{.stream = &stream.state()};
  {
    const auto lock = point.stream->lock();
    if (state_->timed) point.stream->reserve({});
    point.capture = point.stream->capture();
    if (state_->timed && !point.capture) {
      point.timestamp = point.stream->device.timers.acquire();
      point.stream->append(*point.timestamp);
      point.stream->retain(point.timestamp);
    }
    point.fault_epoch = point.stream->device.faults.epoch();
    if (!point.capture) point.clock = point.stream->commit();
  }
  const std::lock_guard lock(state_->mutex);
  state_->point = std::move(point);
}

void Event::block(Stream& stream) const {
  const State::Point point = state_->get();
  detail::StreamState& waiter = stream.state();
  if (point.stream == nullptr || point.stream == &waiter) return;
  if (point.capture) {
    const auto lock = waiter.lock();
    // Between graphs, it is the order of their replays that counts.
    if (waiter.join(point.capture) || waiter.is_capturing()) return;
    fail(ErrorKind::InvalidArgument,
         "wait: the event was recorded in a capture that has ended, and no replay signals it; record it after the "
         "replay");
  }
  if (&point.stream->device != &waiter.device || waiter.is_capturing()) {
    // For a graph this settles it for every replay, on whichever stream.
    point.stream->timeline.wait(point.batch(), waiter.device.streams.interrupt_check(detail::Wait::Requested));
    return point.raise_errors();
  }
  const auto lock = waiter.lock();
  waiter.wait_for(*point.stream, point.clock);
}

bool Event::query() const {
  const State::Point point = state_->get_uncaptured("query");
  if (point.stream == nullptr) return true;
  if (!point.stream->timeline.reached(point.batch())) return false;
  point.raise_errors();
  return true;
}

void Event::synchronize() const {
  const State::Point point = state_->get_uncaptured("synchronize");
  if (point.stream != nullptr) point.wait();
}

double Event::milliseconds_until(const Event& end) const {
  const State::Point first = state_->get_uncaptured("elapsed_time");
  const State::Point last = end.state_->get_uncaptured("elapsed_time");
  if (!state_->timed || !end.state_->timed) {
    fail(ErrorKind::InvalidArgument, "elapsed_time: both events must be created with timing enabled");
  }
  if (first.stream == nullptr || last.stream == nullptr) {
    fail(ErrorKind::InvalidArgument, "elapsed_time: both events must be recorded");
  }
  if (&first.stream->device != &last.stream->device) {
    fail(ErrorKind::InvalidArgument, "elapsed_time: both events must be recorded on one device");
  }
  first.wait();
  last.wait();
  return first.stream->device.timers.nanoseconds_between(*first.timestamp, *last.timestamp) / 1e6;
}

}  // namespace ingot
