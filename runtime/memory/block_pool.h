// Carves blocks out of segments by best fit, and merges neighbours when they are given back. Not thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "runtime/allocation.h"
#include "runtime/vulkan/buffer.h"

namespace ingot::detail {

class BlockPool;
class CachingAllocator;
class StreamProgress;
struct Block;

struct Segment {
  std::unique_ptr<vulkan::Buffer> buffer;
  BlockPool* pool = nullptr;
  Block* first = nullptr;
  uint64_t last_batch = 0;  // of the pool's stream, that may still touch its free blocks
  uint64_t active_blocks = 0;
  bool large = false;
};

struct FreeBlock {
  uint64_t size;
  uint64_t address;
  Block* block;

  bool operator<(const FreeBlock& other) const {
    return size != other.size ? size < other.size : address < other.address;
  }
};

struct Block : Allocation {
  enum class Status : uint8_t { Free, Live, Held, Deferred };

  CachingAllocator* owner = nullptr;
  Status status = Status::Free;
  bool active = false;  // live, or waiting for a graph or another stream
  uint32_t holds = 0;   // by graphs; a block that is freed meanwhile is Held
  uint64_t size = 0;
  Segment* segment = nullptr;
  Block* before = nullptr;
  Block* after = nullptr;
  uint64_t other_streams = 0;  // a bit for each that uses the block or, when Deferred, has yet to catch up

  // A block is either in the free set or keeps its node, so that neither move allocates.
  std::set<FreeBlock>::iterator position;
  std::set<FreeBlock>::node_type node;
};

class BlockPool {
 public:
  BlockPool() = default;
  ~BlockPool();
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;

  // Null if no free block is large enough. A remainder under `min_remainder` stays part of the block.
  Block* take(uint64_t size, uint64_t min_remainder);
  // Takes the first block of a new segment.
  Block* take_from(Segment& segment, uint64_t size, uint64_t min_remainder);
  void give_back(Block* block);
  // Gives a small block back a little later. The next op would otherwise write where the last ones read or wrote, and
  // need a barrier, which costs more than a small kernel.
  void quarantine(Block* block);
  // Gives back all that are in quarantine, and returns whether there were any.
  bool flush_quarantine();

  static bool is_unused(const Segment& segment) {
    return segment.first->status == Block::Status::Free && segment.first->after == nullptr;
  }
  void forget(Segment& unused);

  StreamProgress* stream = nullptr;
  uint64_t graph_pool = 0;  // its PoolId, if it is part of one

 private:
  Block* carve(Block* block, uint64_t size, uint64_t min_remainder);
  Block* new_block(Segment& segment, uint64_t address, uint64_t size);
  void absorb_next(Block* block);
  void list(Block* block);
  void unlist(Block* block) { block->node = free_.extract(block->position); }

  std::set<FreeBlock> free_;
  std::array<Block*, 32> quarantined_{};
  size_t oldest_quarantined_ = 0;
  std::vector<std::unique_ptr<Block>> blocks_;
  Block* spare_ = nullptr;  // linked through `after`
};

}  // namespace ingot::detail
