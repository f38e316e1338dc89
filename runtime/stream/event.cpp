#include "runtime/event.h"

#include <mutex>

#include "runtime/device/device_state.h"
#include "runtime/stream.h"
#include "runtime/stream/stream_state.h"

namespace ingot {

struct Event::State {
  // Always submitted, so that no wait on the device can come before its signal.
  struct Point {
    detail::StreamState* stream = nullptr;
    uint64_t value = 0;
    std::shared_ptr<const vulkan::Timestamp> timestamp = {};
    std::shared_ptr<detail::StreamCapture> capture = {};  // then there is no more than this
  };

  Point get() const {
    detail::require_not_forked();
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
    point.capture = point.stream->capture();
    if (state_->timed && !point.capture) {
      vulkan::Timestamps& timestamps = point.stream->device.timestamps;
      point.timestamp = timestamps.acquire();
      timestamps.write(point.stream->recorder.open(), *point.timestamp);
      point.stream->recorder.retain(point.timestamp);
    }
    if (!point.capture) point.value = point.stream->commit();
  }
  const std::lock_guard lock(state_->mutex);
  state_->point = std::move(point);
}

void Event::block(Stream& stream) const {
  const State::Point point = state_->get();
  detail::StreamState& waiter = stream.state();
  if (point.stream == nullptr || point.stream == &waiter) return;
  vulkan::Timeline& timeline = point.stream->recorder.timeline();
  if (point.capture) {
    const auto lock = waiter.lock();
    point.capture->join(waiter);
  } else if (&point.stream->device != &waiter.device || waiter.is_capturing()) {
    // For a graph this settles it for every replay, on whichever stream.
    timeline.wait(point.value, [&] { waiter.device.check_interrupt(); });
  } else if (!timeline.known_reached(point.value)) {
    const auto lock = waiter.lock();
    waiter.recorder.wait_on_device(timeline, point.value);
  }
}

bool Event::query() const {
  const State::Point point = state_->get_uncaptured("query");
  return point.stream == nullptr || point.stream->recorder.timeline().reached(point.value);
}

void Event::synchronize() const {
  const State::Point point = state_->get_uncaptured("synchronize");
  if (point.stream != nullptr) point.stream->wait(point.value);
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
  first.stream->wait(first.value);
  last.stream->wait(last.value);
  return first.stream->device.timestamps.nanoseconds_between(*first.timestamp, *last.timestamp) / 1e6;
}

}  // namespace ingot
