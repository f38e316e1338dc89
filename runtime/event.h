#pragma once

#include <memory>

#include "runtime/api.h"

namespace ingot {

class Stream;

// A point in a stream's work. One that was never recorded counts as reached. Safe from any thread.
class INGOT_API Event {
 public:
  explicit Event(bool timed = false);
  ~Event();
  Event(Event&&) noexcept;
  Event& operator=(Event&&) noexcept;

  // Moves the event to the present end of `stream`.
  void record(Stream& stream);
  // Makes later work on `stream` wait for the event. Across devices it is the host that waits.
  void block(Stream& stream) const;
  // Once the event is reached, these fail with the error of a kernel that comes before it, as a Stream's do.
  bool query() const;
  void synchronize() const;

  // Waits for both events, which must be timed and recorded on one device.
  double milliseconds_until(const Event& end) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ingot
