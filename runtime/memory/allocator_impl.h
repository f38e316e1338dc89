#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "runtime/allocator.h"
#include "runtime/device.h"
#include "runtime/graph.h"
#include "runtime/memory/block_pool.h"
#include "runtime/memory/ledger.h"

namespace ingot {

// A thread may take this lock while it holds a stream's, and never the other way round.
class Allocator::Impl {
 public:
  Impl(detail::DeviceState& device, vulkan::MemoryKind kind);

  // Waits for all work, which no signal interrupts, and returns every unused segment.
  void empty_cache();
  // Returns the unused segments that no work is pending on, without waiting. Graphs' pools are left alone.
  void release_idle();
  // Names the device, and gives this allocator's figures.
  std::string describe_usage() const;

  // For GraphMemory. A pool keeps its segments while it has been opened more often than closed.
  void open_pool(PoolId id);
  void close_pool(PoolId id);
  // Keeps the live block at this address from reuse. Null if there is none, or if it is in that pool.
  detail::Block* hold(uint64_t address, PoolId except);
  void let_go(detail::Block& block, const std::set<detail::StreamState*>& users);

 private:
  friend class Allocator;
  using Block = detail::Block;
  using Segment = detail::Segment;

  // Freed blocks that wait for one stream, oldest first.
  struct Drain {
    detail::StreamState* stream = nullptr;
    std::deque<std::pair<uint64_t, Block*>> blocks;
  };

  using Pools = std::array<detail::BlockPool, 2>;  // small and large blocks

  struct GraphPool {
    Pools pools;
    int graphs = 0;
    int segments = 0;
  };

  // How far the reserved bytes may grow. The cache stays within the driver's budget, which allows for other processes.
  // Once it has been emptied, live blocks may fill the heap, or the limit if one is set.
  enum class Bound : uint8_t { Budget, Heap };

  Pools& pools_for(Stream* stream);
  Block* allocate(uint64_t bytes, Stream* stream);
  Block* try_allocate(uint64_t bytes, Stream* stream, Bound bound);
  Block* take_from_new_segment(detail::BlockPool& pool, uint64_t size, Bound bound);
  uint64_t budget_left() const;
  uint64_t room(Bound bound) const;
  bool is_outgrowing_cache(uint64_t size) const;
  // Of one pool, or of all for null. Returns the number of unused segments, including those that work is pending on.
  size_t release_idle_of(const detail::BlockPool* pool);
  void free(Block* block);
  void recycle(Block* block);
  void add_user(Block& block, detail::StreamState& stream);
  void collect_drained();
  void reclaim(Block* block);
  std::unique_ptr<vulkan::Buffer> release(Segment& segment);
  std::vector<std::unique_ptr<vulkan::Buffer>> release_closed_pools();
  std::string describe_shortage(uint64_t bytes) const;
  void require_own(const Stream& stream) const;
  static Block* find_in(const Segment& segment, uint64_t offset);

  detail::DeviceState& device_;
  const vulkan::MemoryKind kind_;
  const bool separate_;
  const bool poison_;

  mutable std::mutex mutex_;
  std::array<Pools, Device::kMaxStreams + 1> pools_;  // for each stream and then for none
  std::map<PoolId, GraphPool> graph_pools_;
  std::map<uint64_t, Segment> segments_;  // by the end of their addresses
  std::map<const std::byte*, const Segment*> segments_by_host_end_;
  std::array<Drain, Device::kMaxStreams> drains_;
  uint64_t draining_streams_ = 0;
  uint64_t limit_ = UINT64_MAX;
  uint64_t peak_active_bytes_ = 0;  // since the cache was last emptied; users can reset the statistics' own
  detail::Ledger ledger_;
};

}  // namespace ingot
