#include "runtime/sync/stream_set.h"

#include <thread>

#include "runtime/interrupt.h"

namespace ingot::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Several times the length of a batch.
constexpr auto kHangTime = 1s;

}  // namespace

void StreamSet::check_interrupt() {
  bool holds_stream = false;
  for_each([&](StreamProgress& stream) { holds_stream |= stream.is_held_by_caller(); });
  if (holds_stream) return;
  try {
    run_interrupt_check();
  } catch (...) {
    for_each([&](StreamProgress& stream) { abandoned_.at(stream.id) = stream.submitted(); });
    throw;
  }
}

std::function<void()> StreamSet::interrupt_check(Wait kind) {
  if (kind == Wait::Requested) return [this] { check_interrupt(); };
  return [this, start = Clock::now()] {
    if (Clock::now() - start > kHangTime) check_interrupt();
  };
}

bool StreamSet::has_abandoned_work() {
  bool running = false;
  for_each([&](StreamProgress& stream) { running |= !stream.has_finished(abandoned_.at(stream.id)); });
  return running;
}

void StreamSet::wait(StreamProgress& stream, uint64_t batch, Wait kind) {
  context_.require_alive();
  if (!stream.timeline.known_reached(batch)) stream.timeline.wait(batch, interrupt_check(kind));
}

VectorClock StreamSet::drain(Wait kind) {
  return drain(interrupt_check(kind));
}

VectorClock StreamSet::drain(const std::function<void()>& meanwhile, std::chrono::milliseconds patience) {
  context_.require_alive();
  VectorClock ends{};
  for_each([&](StreamProgress& stream) { ends.at(stream.id) = stream.end(); });
  // Blocking on a lock could deadlock with a thread that holds it and is draining too. Here each submits its own.
  for (const auto start = Clock::now();; std::this_thread::sleep_for(100us)) {
    bool waiting = false;
    for_each(
        [&](StreamProgress& stream) { waiting |= stream.submitted() < ends.at(stream.id) && !stream.try_commit(); });
    if (!waiting || std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start) > patience) break;
    if (meanwhile) meanwhile();
  }
  for_each([&](StreamProgress& stream) { ends.at(stream.id) = stream.submitted(); });
  for_each([&](StreamProgress& stream) { stream.timeline.wait(ends.at(stream.id), meanwhile); });
  return ends;
}

}  // namespace ingot::detail
