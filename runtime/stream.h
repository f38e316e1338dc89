// A sequence of work on one device, which behaves as if it ran in order. Work is batched and submitted by itself;
// nothing has to call `commit`. All members are safe from any thread, also while that thread holds an Encoder.
//
// A member that waits, polls or downloads fails with the error (kernels/device_error.h) of a kernel whose work or
// results it observes. Each thread is told of an error once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/api.h"
#include "runtime/encoder.h"
#include "runtime/span.h"

namespace ingot {

class Device;

namespace detail {
class StreamState;
}

// Totals since the stream was made.
struct StreamCounters {
  uint64_t commands = 0;  // dispatches and transfers
  uint64_t barriers = 0;  // within batches
  uint64_t submissions = 0;
};

class INGOT_API Stream {
 public:
  Stream(Device& device, std::unique_ptr<detail::StreamState> state);
  ~Stream();

  Device& device() const { return device_; }
  int id() const { return id_; }

  // Holds the stream's lock until it is destroyed.
  Encoder encoder() { return Encoder(*state_); }

  // Returns once `source` may be overwritten, which seldom needs a wait for the device.
  void upload(Span destination, const void* source);
  // Waits for the data.
  void download(void* destination, Span source);
  // With this device's pinned memory these only enqueue the copy, and the memory may be freed at once. With other
  // memory they are `upload` and `download`.
  void upload_async(Span destination, const void* source);
  void download_async(void* destination, Span source);

  // The spans have one size, and are the same or do not overlap. Any alignment will do, here and above.
  void copy(Span destination, Span source);
  void fill(Span destination, uint8_t value);

  // Submits what has been recorded.
  void commit();
  // Whether all work has finished.
  bool query();
  void synchronize();

  // Runs `callback` on a thread of the runtime once the work recorded so far has finished. It must not throw,
  // and `synchronize` does not wait for it.
  void on_completion(std::function<void()> callback);

  StreamCounters counters() const;

  detail::StreamState& state() { return *state_; }

 private:
  Device& device_;
  int id_;
  std::unique_ptr<detail::StreamState> state_;
};

}  // namespace ingot
