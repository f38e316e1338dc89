// Appends commands to a list with the barriers that they need, and says when they fill a batch. Every batch ends with a
// barrier, so none has to begin with one.
#pragma once

#include "runtime/command/batch_limits.h"
#include "runtime/command/command_list.h"
#include "runtime/command/hazards.h"

namespace ingot::detail {

class BatchBuilder {
 public:
  BatchBuilder(CommandList& list, const BatchLimits& limits);

  // Appends a barrier if `command`, which comes next, needs one, and returns whether it did.
  bool order(const Command& command);
  // Appends a dispatch or a transfer that has been ordered.
  void append(const Command& command);
  // Later commands start only once the earlier ones have finished and, if asked, the host can read their results.
  void full_barrier(bool for_host) { add_barrier({.includes_transfers = has_transfers_, .for_host = for_host}); }
  void end_batch();
  // Commands with barriers of their own run before the next batch.
  void follow_unknown_commands() { transfers_unordered_ = true; }

  uint32_t commands() const { return commands_; }
  Work work() const { return work_; }
  // A command with much arithmetic starts a new batch rather than double the length of this one.
  bool has_room_for(Work work) const {
    return work_.seconds == 0 || work_.seconds + work.seconds <= max_work_.seconds || work.seconds == 0;
  }
  bool is_full() const {
    return commands_ >= BatchLimits::kMaxCommands || work_.bytes >= max_work_.bytes ||
           work_.seconds >= max_work_.seconds;
  }

 private:
  void add_barrier(Barrier barrier);

  CommandList& list_;
  const Work max_work_;
  const bool always_;
  Hazards hazards_;
  bool has_transfers_ = false;        // since the last barrier
  bool transfers_unordered_ = false;  // the last barrier held back only dispatches
  uint32_t commands_ = 0;
  Work work_;
};

}  // namespace ingot::detail
