// The streams of one device, and the host's waits for them. Safe from any thread.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>

#include "runtime/sync/stream_progress.h"

namespace ingot::detail {

// When a wait begins to run the program's InterruptCheck. It never does on a thread that holds a stream, since the
// check may take a lock, such as Python's, whose holder is waiting for that stream.
enum class Wait : uint8_t {
  Requested,  // by the program: at once
  Implicit,   // inside an op, which may hold other locks: only once the device seems to hang
};

class StreamSet {
 public:
  explicit StreamSet(vulkan::Context& context) : context_(context) {}

  // The stream must live as long as the process.
  void add(StreamProgress& stream) { streams_.at(stream.id) = &stream; }
  void for_each(const auto& visit) const {
    for (const auto& slot : streams_) {
      if (StreamProgress* stream = slot.load()) visit(*stream);
    }
  }

  // The batch must have been submitted.
  void wait(StreamProgress& stream, uint64_t batch, Wait kind);

  // These wait for all recorded work, and return its end. The caller may hold a stream's lock.
  VectorClock drain(Wait kind);
  // `meanwhile` is called ten times a second or more, and may throw. The open batch of a stream that another thread
  // still holds after `patience` is left out.
  VectorClock drain(const std::function<void()>& meanwhile,
                    std::chrono::milliseconds patience = std::chrono::milliseconds::max());

  // What a wait of that kind does while it lasts.
  std::function<void()> interrupt_check(Wait kind);
  // Whether work for which a wait was interrupted is still running.
  bool has_abandoned_work();

 private:
  void check_interrupt();

  vulkan::Context& context_;
  std::array<std::atomic<StreamProgress*>, kMaxStreams> streams_{};
  std::array<std::atomic<uint64_t>, kMaxStreams> abandoned_{};  // what had been submitted at the last interrupt
};

}  // namespace ingot::detail
