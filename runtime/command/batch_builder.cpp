#include "runtime/command/batch_builder.h"

#include "runtime/os/settings.h"

namespace ingot::detail {

BatchBuilder::BatchBuilder(CommandList& list, const BatchLimits& limits)
    : list_(list), max_work_(limits.max_work), always_(debug_options().barriers) {}

void BatchBuilder::add_barrier(Barrier barrier) {
  list_.push_back({barrier});
  hazards_.clear();
  has_transfers_ = false;
  transfers_unordered_ = !barrier.includes_transfers;
}

bool BatchBuilder::order(const Command& command) {
  const bool transfer = command.dispatch() == nullptr;
  const bool needed =
      always_ || (transfer && transfers_unordered_) || (!command.continued && hazards_.conflict_with(command.uses));
  // A barrier that includes transfers can stall the copy engines, so a run of dispatches leaves them out.
  if (needed) add_barrier({.includes_transfers = transfer || has_transfers_});
  hazards_.add(command.uses);
  has_transfers_ |= transfer;
  return needed;
}

void BatchBuilder::append(const Command& command) {
  list_.push_back(command);
  ++commands_;
  work_.bytes += std::min(command.work.bytes, max_work_.bytes);
  work_.seconds += command.work.seconds;
}

void BatchBuilder::end_batch() {
  // A semaphore neither orders this batch before the next, nor lets the host read its results.
  full_barrier(/*for_host=*/true);
  commands_ = 0;
  work_ = {};
}

}  // namespace ingot::detail
