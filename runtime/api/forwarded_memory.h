#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/api.h"
#include "runtime/error.h"
#include "runtime/span.h"

namespace ingot {

class Stream;

// Pinned memory that a stream is filling, and that another thread will pass on for the one that makes this object, as
// a collective does. Spans are in the host's addresses.
class INGOT_API ForwardedMemory {
 public:
  ForwardedMemory(Stream& stream, const std::vector<Span>& host_spans);
  ~ForwardedMemory();

  // Waits for the stream's work up to that point, and returns the error of a kernel that has spoiled the contents. The
  // thread that made this object then counts as told. Fails if the device is lost.
  std::optional<Error> take_error() const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace ingot
