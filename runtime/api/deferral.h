// Lets a framework hold launches back, and record them later in another form. To every other user of the stream they
// have been recorded: whatever takes its lock flushes them first, and so does a background thread once the device is
// idle. It is not a public header.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "runtime/api.h"
#include "runtime/command/command.h"
#include "runtime/stream.h"
#include "runtime/stream/deferred_work.h"

namespace ingot {

namespace detail {
struct Author;
}

// Who issued a launch, for the running profiles. Null if there are none.
using Authorship = std::shared_ptr<const detail::Author>;

// Holds the stream's lock, for one launch that touches so many bytes. It first waits as that launch would.
class INGOT_API Deferral {
 public:
  Deferral(Stream& stream, uint64_t bytes);
  ~Deferral();
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;

  // Otherwise the caller is in the middle of recording, or must wait for each command.
  bool is_possible() const { return is_possible_; }
  void flush();

  // Graphs and the tracking of errors must hear of memory while it is still allocated, and from the issuing thread.
  bool needs_uses() const;
  void announce(std::span<const detail::Use> uses);
  // The launch is now part of `work`, which is the same object for the life of the stream. An idle device waits for
  // more at least `min_patience` seconds.
  Authorship defer(detail::DeferredWork& work, double min_patience);

 private:
  detail::StreamState& stream_;
  uint64_t bytes_;
  bool is_possible_;
};

// For DeferredWork::flush.
INGOT_API void attribute_next_commands(Stream& stream, const Authorship& author);
INGOT_API uint64_t commands_recorded(Stream& stream);
INGOT_API bool is_capturing(Stream& stream);

}  // namespace ingot
