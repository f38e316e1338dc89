// Decides which threads are told of the errors that kernels report.
//
// A fault taints the memory that the failing dispatch writes, and the taint spreads through every command that reads
// it, on any stream. The host learns of a fault only after later commands have been recorded. So while a dispatch that
// can fail is pending, commands are logged, and a fault that turns up is followed through that history.
//
// A thread is told of a fault at most once:
//   - when it reads tainted memory, whoever else has been told;
//   - when it waits for later work, if nobody has been told yet, or had been when that event was recorded;
//   - if it launched the kernel, at its next wait or read, unless a reader of the results has been told.
// What a thread computes after it has been told is not tainted, so a fault ends with the memory that it spoiled.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/base/interval_set.h"
#include "runtime/command/command_list.h"
#include "runtime/sync/stream_set.h"

namespace ingot::detail {

// Unlike the system's, it is never reused.
using ThreadId = uint64_t;
ThreadId this_thread_id();

// What a thread has learnt from the device.
struct Observation {
  enum class Kind : uint8_t {
    Wait,     // that work has finished
    Read,     // that, and the contents of `memory`
    Forward,  // only the contents, which it passes on to another process
  };

  Kind kind;
  const VectorClock& finished;
  std::span<const Span> memory = {};
  uint64_t epoch = UINT64_MAX;  // FaultTracker::epoch when the event was recorded
  ThreadId thread = this_thread_id();
};

// Safe from any thread. A thread may take its lock while it holds a stream's, and never the other way round.
class FaultTracker {
 public:
  explicit FaultTracker(StreamSet& streams) : streams_(streams) {}

  // While this is false, it need hear only of commands that have an error source.
  bool is_tracking() const { return tracking_.load(std::memory_order_relaxed); }
  // The stream's last batch ends with these.
  void on_command(StreamProgress& stream, const Command& command);
  void on_replay(StreamProgress& stream, const std::shared_ptr<const CommandList>& graph,
                 std::span<const size_t> fallible_commands);
  void on_free(Span span);
  // Looks at the dispatches that have finished, which keeps the history short.
  void poll();

  // Counts the faults that somebody has been told of.
  uint64_t epoch() const { return epoch_.load(std::memory_order_relaxed); }
  // The earliest error that the thread is to be told of. It counts as told of all that apply.
  std::optional<Error> observe(const Observation& observation) {
    return is_empty_.load() ? std::nullopt : observe_faults(observation);
  }
  // Those that nobody has been told of. All work must have finished.
  std::vector<Error> unreported_errors();

 private:
  // A command, a replay or, with no thread, the freeing of memory.
  struct Step {
    ThreadId thread = 0;
    size_t use_count = 0;  // in `history_uses_`
    std::shared_ptr<const CommandList> graph = {};
  };

  struct Position {
    uint64_t step = 0;
    size_t command = 0;  // within a replay
    auto operator<=>(const Position&) const = default;
  };

  // A dispatch that may yet report.
  struct Pending {
    StreamProgress* stream;
    uint64_t batch;
    Position position;
    ThreadId thread;
    std::shared_ptr<ErrorSource> source;
  };

  struct Fault {
    bool was_told(ThreadId thread) const { return std::ranges::find(told, thread) != told.end(); }
    bool taints(std::span<const Span> memory) const;
    void follow(ThreadId thread, std::span<const Use> uses, bool is_origin = false);
    bool applies_to(const Observation& observation) const;

    Pending origin;
    std::optional<Error> error = {};  // read once no kernel is using the source
    IntervalSet tainted = {};
    bool untraceable = false;  // `tainted` misses some of its effects, so any read may depend on it
    std::vector<ThreadId> told = {};
    uint64_t first_told_epoch = 0;
    bool settled = false;  // its launcher or a reader of its results has been told
  };

  // The caller of these holds the lock.
  void add_pending(StreamProgress& stream, const Command& command, Position position, ThreadId thread);
  void add_step(Step step, std::span<const Use> uses);
  void collect(const VectorClock& finished);
  void add_fault(std::span<const Pending> origins);
  void trace_history(Fault& fault, std::span<const Pending> origins) const;
  void tidy();
  std::optional<Error> observe_faults(const Observation& observation);

  StreamSet& streams_;
  std::mutex mutex_;
  std::atomic<bool> tracking_ = false;
  std::atomic<bool> is_empty_ = true;  // of pending dispatches and of faults
  std::atomic<uint64_t> epoch_ = 0;

  std::array<std::deque<Pending>, kMaxStreams> pending_;
  size_t pending_count_ = 0;
  std::deque<Step> history_;  // from the oldest pending dispatch on
  std::deque<Use> history_uses_;
  uint64_t first_step_ = 0;
  std::vector<Fault> faults_;  // in the order of launch
};

}  // namespace ingot::detail
