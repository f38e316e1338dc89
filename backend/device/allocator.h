#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <atomic>

#include "backend/aten.h"
#include "runtime/allocation.h"

namespace ingot {

// Allocates on the current device and stream. A tensor's data pointer is its device address: the host cannot read it.
c10::DeviceAllocator& tensor_allocator();

// A tensor's pointer and the address that kernels use are the same, except under INGOT_DEBUG=opaque-pointers.
void* tensor_pointer(uint64_t address);
uint64_t device_address(const void* pointer);

// Keeps the storage's contents, as far as they fit.
void resize_storage(c10::StorageImpl& storage, size_t bytes);

// Tells whether a tensor's memory has been freed since, without keeping it.
class Lifetime {
 public:
  // Memory that Ingot's allocator did not give is never known to be freed.
  Lifetime() = default;
  explicit Lifetime(const at::TensorBase& tensor);

  bool has_ended() const {
    return allocation_ != nullptr && std::atomic_ref(allocation_->frees).load(std::memory_order_relaxed) != frees_;
  }
  bool operator==(const Lifetime&) const = default;

 private:
  Allocation* allocation_ = nullptr;
  uint64_t frees_ = 0;
};

}  // namespace ingot
