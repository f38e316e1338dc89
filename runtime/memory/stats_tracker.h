// An allocator's statistics, kept as its blocks and segments change hands. Not thread-safe.
#pragma once

#include "runtime/allocation.h"
#include "runtime/memory/block_pool.h"

namespace ingot::detail {

class StatsTracker {
 public:
  void add_segment(const Segment& segment);
  void remove_segment(const Segment& segment);

  // A block is allocated, then freed by its owner, and then retired once no other stream uses it.
  void allocate(Block& block);
  void free(const Block& block);
  void retire(Block& block);

  void count_retry() { ++stats_.retries; }
  void count_failure() { ++stats_.failures; }

  const MemoryStats& stats() const { return stats_; }
  void reset_peaks();
  void reset_totals();

 private:
  void change(const Segment& segment, MemoryCounter PoolStats::* counter, int64_t amount);
  void set_active(Block& block, bool active);

  MemoryStats stats_;
};

}  // namespace ingot::detail
