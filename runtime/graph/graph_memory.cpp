#include "runtime/graph/graph_memory.h"

namespace ingot::detail {

GraphMemory::GraphMemory(DeviceResources& device, PoolId pool) : device_(device), pool_(pool) {
  device.tensors.open_pool(pool);
}

GraphMemory::~GraphMemory() {
  if (!driver_is_usable()) return;
  for (const auto& [address, block] : held_) block->owner->release_hold(*block, streams_);
  device_.tensors.close_pool(pool_);
}

void GraphMemory::hold(Span span) {
  if (span.size == 0) return;
  const auto known = held_.lower_bound(span.address);
  if (known != held_.end() && span.address < known->first + known->second->size) return;
  for (CachingAllocator* allocator : {&device_.tensors, &device_.pinned}) {
    if (Block* block = allocator->hold(span.address, pool_)) held_.emplace(block->span.address, block);
  }
}

}  // namespace ingot::detail
