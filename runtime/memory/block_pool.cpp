#include "runtime/memory/block_pool.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace ingot::detail {
namespace {

// A Block is never destroyed, for the sake of Allocation::frees. Those of a pool that has gone serve the next one.
struct Orphans {
  std::mutex mutex;
  std::vector<std::unique_ptr<Block>> blocks;
};

Orphans& orphans() {
  static auto& only = *new Orphans;
  return only;
}

std::unique_ptr<Block> adopt_or_make_block() {
  const std::lock_guard lock(orphans().mutex);
  std::vector<std::unique_ptr<Block>>& blocks = orphans().blocks;
  if (blocks.empty()) {
    std::set<FreeBlock> source = {FreeBlock{}};
    blocks.emplace_back(std::make_unique<Block>())->node = source.extract(source.begin());
  }
  std::unique_ptr<Block> block = std::move(blocks.back());
  blocks.pop_back();
  block->after = nullptr;
  return block;
}

}  // namespace

BlockPool::~BlockPool() {
  const std::lock_guard lock(orphans().mutex);
  std::ranges::move(blocks_, std::back_inserter(orphans().blocks));
}

Block* BlockPool::take(uint64_t size, uint64_t min_remainder) {
  const auto found = free_.lower_bound({size, 0, nullptr});
  if (found == free_.end()) return flush_quarantine() ? take(size, min_remainder) : nullptr;
  Block* block = found->block;
  unlist(block);
  return carve(block, size, min_remainder);
}

Block* BlockPool::take_from(Segment& segment, uint64_t size, uint64_t min_remainder) {
  segment.pool = this;
  segment.first = new_block(segment, segment.buffer->span().address, segment.buffer->span().size);
  return carve(segment.first, size, min_remainder);
}

Block* BlockPool::carve(Block* block, uint64_t size, uint64_t min_remainder) {
  if (block->size - size >= min_remainder) {
    Block* rest = new_block(*block->segment, block->span.address + size, block->size - size);
    rest->before = block;
    rest->after = std::exchange(block->after, rest);
    if (rest->after != nullptr) rest->after->before = rest;
    block->size = size;
    list(rest);
  }
  block->status = Block::Status::Live;
  return block;
}

void BlockPool::give_back(Block* block) {
  if (block->after != nullptr && block->after->status == Block::Status::Free) {
    unlist(block->after);
    absorb_next(block);
  }
  if (block->before != nullptr && block->before->status == Block::Status::Free) {
    block = block->before;
    unlist(block);
    absorb_next(block);
  }
  list(block);
}

void BlockPool::quarantine(Block* block) {
  constexpr uint64_t kLargestQuarantined = 32 << 10;
  if (block->size <= kLargestQuarantined)
    block = std::exchange(quarantined_.at(oldest_quarantined_++ % quarantined_.size()), block);
  if (block != nullptr) give_back(block);
}

bool BlockPool::flush_quarantine() {
  bool any = false;
  for (Block*& block : quarantined_) {
    if (block == nullptr) continue;
    give_back(std::exchange(block, nullptr));
    any = true;
  }
  return any;
}

void BlockPool::forget(Segment& unused) {
  unlist(unused.first);
  unused.first->after = std::exchange(spare_, unused.first);
}

Block* BlockPool::new_block(Segment& segment, uint64_t address, uint64_t size) {
  if (spare_ == nullptr) spare_ = blocks_.emplace_back(adopt_or_make_block()).get();
  Block* block = std::exchange(spare_, spare_->after);
  block->span.address = address;
  block->size = size;
  block->segment = &segment;
  block->before = block->after = nullptr;
  return block;
}

void BlockPool::absorb_next(Block* block) {
  Block* next = block->after;
  block->size += next->size;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  next->after = std::exchange(spare_, next);
}

void BlockPool::list(Block* block) {
  block->status = Block::Status::Free;
  block->node.value() = {block->size, block->span.address, block};
  block->position = free_.insert(std::move(block->node)).position;
}

}  // namespace ingot::detail
