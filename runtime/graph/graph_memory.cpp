#include "runtime/graph/graph_memory.h"

#include "runtime/device/device_state.h"
#include "runtime/memory/allocator_impl.h"

namespace ingot::detail {

GraphMemory::GraphMemory(DeviceState& device, PoolId pool) : device_(device), pool_(pool) {
  device.tensors.impl().open_pool(pool);
}

GraphMemory::~GraphMemory() {
  if (!driver_is_usable()) return;
  for (const auto& [address, block] : held_) block->allocator->impl().let_go(*block, streams_);
  device_.tensors.impl().close_pool(pool_);
}

void GraphMemory::hold(Span span) {
  if (span.size == 0) return;
  const auto known = held_.lower_bound(span.address);
  if (known != held_.end() && span.address < known->first + known->second->size) return;
  for (Allocator* allocator : {&device_.tensors, &device_.pinned}) {
    if (Block* block = allocator->impl().hold(span.address, pool_)) held_.emplace(block->span.address, block);
  }
}

}  // namespace ingot::detail
