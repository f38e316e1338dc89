// A caching allocator. A freed block is at once reusable on the stream that it was allocated for, because that
// stream runs its work in order. All members are safe from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/allocation.h"
#include "runtime/api.h"
#include "runtime/limits.h"

namespace ingot {

class Stream;

namespace detail {
class CachingAllocator;
class DeviceResources;
}  // namespace detail

class INGOT_API Allocator {
 public:
  static constexpr uint64_t kAlignment = detail::kBlockAlignment;

  Allocator(detail::DeviceResources& device, detail::CachingAllocator& blocks) : device_(device), blocks_(blocks) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  // Device memory, for use on `stream`. Null for 0 bytes. Fails with ErrorKind::OutOfMemory.
  Allocation* allocate(uint64_t bytes, Stream& stream);
  // Memory that belongs to no stream, as pinned memory must: no pending work touches it when it is returned.
  Allocation* allocate(uint64_t bytes);
  // Takes an Allocation* of any allocator, or null. Its type fits a C deleter.
  static void free(void* allocation) noexcept;

  // Declares a use on another stream: once freed, the block is not reused until that stream has caught up.
  void record_stream(Allocation& allocation, Stream& stream);

  // The live allocation that holds this byte, or null. Slower than keeping the pointer.
  Allocation* find(uint64_t address) const;
  Allocation* find_host(const void* pointer) const;

  // Waits for pending work and returns every unused segment to the driver.
  void empty_cache();
  // Bounds `reserved_bytes`. UINT64_MAX, the default, is no bound.
  void set_limit(uint64_t bytes);
  uint64_t limit() const;

  // What the driver could still give out of the device's own memory. It allows for other processes where it can tell.
  uint64_t available_device_bytes() const;

  MemoryStats stats() const;
  // In order of address.
  std::vector<SegmentInfo> segments() const;
  void reset_peak_stats();
  void reset_accumulated_stats();

 private:
  detail::DeviceResources& device_;
  detail::CachingAllocator& blocks_;
};

struct AllocationDeleter {
  void operator()(Allocation* allocation) const noexcept { Allocator::free(allocation); }
};
using UniqueAllocation = std::unique_ptr<Allocation, AllocationDeleter>;

}  // namespace ingot
