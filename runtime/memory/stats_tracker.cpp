#include "runtime/memory/stats_tracker.h"

#include <algorithm>

namespace ingot::detail {
namespace {

void for_each_counter(MemoryStats& stats, const auto& visit) {
  for (PoolStats* pool : {static_cast<PoolStats*>(&stats), &stats.small, &stats.large}) {
    for (MemoryCounter* counter :
         {&pool->allocations, &pool->requested_bytes, &pool->allocated_bytes, &pool->active, &pool->active_bytes,
          &pool->gaps, &pool->gap_bytes, &pool->segments, &pool->reserved_bytes}) {
      visit(*counter);
    }
  }
}

int64_t size_of(const Segment& segment) {
  return static_cast<int64_t>(segment.buffer->span().size);
}

int64_t count_if_inactive(const Block* block) {
  return block != nullptr && !block->active ? 1 : 0;
}

}  // namespace

void StatsTracker::change(const Segment& segment, MemoryCounter PoolStats::* counter, int64_t amount) {
  for (PoolStats* pool : {static_cast<PoolStats*>(&stats_), segment.large ? &stats_.large : &stats_.small}) {
    MemoryCounter& figure = pool->*counter;
    figure.current += amount;
    figure.peak = std::max(figure.peak, figure.current);
    (amount > 0 ? figure.added : figure.removed) += std::abs(amount);
  }
}

void StatsTracker::add_segment(const Segment& segment) {
  change(segment, &PoolStats::segments, 1);
  change(segment, &PoolStats::reserved_bytes, size_of(segment));
}

void StatsTracker::remove_segment(const Segment& segment) {
  change(segment, &PoolStats::segments, -1);
  change(segment, &PoolStats::reserved_bytes, -size_of(segment));
}

void StatsTracker::allocate(Block& block) {
  change(*block.segment, &PoolStats::allocations, 1);
  change(*block.segment, &PoolStats::requested_bytes, static_cast<int64_t>(block.span.size));
  change(*block.segment, &PoolStats::allocated_bytes, static_cast<int64_t>(block.size));
  set_active(block, true);
}

void StatsTracker::free(const Block& block) {
  change(*block.segment, &PoolStats::allocations, -1);
  change(*block.segment, &PoolStats::requested_bytes, -static_cast<int64_t>(block.span.size));
  change(*block.segment, &PoolStats::allocated_bytes, -static_cast<int64_t>(block.size));
}

void StatsTracker::retire(Block& block) {
  set_active(block, false);
}

void StatsTracker::set_active(Block& block, bool active) {
  Segment& segment = *block.segment;
  const int64_t sign = active ? 1 : -1;
  const auto size = static_cast<int64_t>(block.size);
  block.active = active;
  // A segment with no active block can go back to the driver, so it does not count as a gap.
  const bool alone = segment.active_blocks == (active ? 0 : 1);
  segment.active_blocks += sign;
  const int64_t gaps_beside = count_if_inactive(block.before) + count_if_inactive(block.after);
  change(segment, &PoolStats::active, sign);
  change(segment, &PoolStats::active_bytes, sign * size);
  change(segment, &PoolStats::gaps, sign * (gaps_beside - (alone ? 0 : 1)));
  change(segment, &PoolStats::gap_bytes, sign * ((alone ? size_of(segment) : 0) - size));
}

void StatsTracker::reset_peaks() {
  for_each_counter(stats_, [](MemoryCounter& counter) { counter.peak = counter.current; });
}

void StatsTracker::reset_totals() {
  for_each_counter(stats_, [](MemoryCounter& counter) { counter.added = counter.removed = 0; });
  stats_.retries = stats_.failures = 0;
}

}  // namespace ingot::detail
