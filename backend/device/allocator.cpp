#include "backend/device/allocator.h"

#include "backend/device/memory_history.h"
#include "backend/op.h"
#include "generated/device/allocator.h"
#include "runtime/allocator.h"
#include "runtime/os/settings.h"

namespace ingot {
namespace {

// Flipping this bit turns a CPU device's address into one that no process can read.
uint64_t disguise() {
  return detail::debug_options().opaque_pointers ? uint64_t{1} << 60 : 0;
}

Span span_of(const void* data, size_t bytes) {
  return {device_address(data), bytes};
}

c10::CachingAllocator::Stat to_stat(const MemoryCounter& counter) {
  c10::CachingAllocator::Stat stat;
  stat.current = static_cast<int64_t>(counter.current);
  stat.peak = static_cast<int64_t>(counter.peak);
  stat.allocated = static_cast<int64_t>(counter.added);
  stat.freed = static_cast<int64_t>(counter.removed);
  return stat;
}

bool is_watched() {
  return c10::memoryProfilingEnabled() || MemoryHistory::is_recording();
}

// For `profile_memory=True` and the memory history.
void report(const Allocation& allocation, bool is_new, int64_t stream = 0) {
  for (c10::DeviceIndex index = 0; index < Device::kMaxCount && !is_forked_child(); ++index) {
    if (!is_device_open(index) || &device(index).allocator() != allocation.allocator) continue;
    const Span span = allocation.span;
    const MemoryStats stats = allocation.allocator->stats();
    c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(span.address),
                                     static_cast<int64_t>(span.size) * (is_new ? 1 : -1), stats.allocated_bytes.current,
                                     stats.reserved_bytes.current, c10::Device(kIngot, index));
    if (MemoryHistory::is_recording()) MemoryHistory::add(is_new, index, span, stream);
  }
}

void free_tensor(void* context) {
  if (context == nullptr || !is_watched()) return Allocator::free(context);
  const Allocation freed = *static_cast<Allocation*>(context);
  Allocator::free(context);
  report(freed, false);
}

class TensorAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    Stream& stream = current_stream();
    Allocation* allocation = stream.device().allocator().allocate(bytes, stream);
    if (allocation != nullptr && is_watched()) report(*allocation, true, stream.id());
    void* data = allocation == nullptr ? nullptr : tensor_pointer(allocation->span.address);
    return {data, allocation, &free_tensor, c10::Device(kIngot, current_device_index())};
  }

  void copy_data(void* destination, const void* source, size_t bytes) const override {
    current_stream().copy(span_of(destination, bytes), span_of(source, bytes));
  }

  bool initialized() override {
    for (int index = 0; index < Device::kMaxCount; ++index) {
      if (is_device_open(index)) return true;
    }
    return false;
  }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    for (int index = 0; index < Device::kMaxCount; ++index) {
      if (!is_device_open(index)) continue;
      device(index).allocator().empty_cache();
      device(index).pinned_allocator().empty_cache();
    }
  }

  void recordStream(const c10::DataPtr& data, c10::Stream stream) override {
    if (auto* allocation = data.cast_context<Allocation>(&free_tensor)) {
      allocation->allocator->record_stream(*allocation, runtime_stream(stream));
    }
  }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const MemoryStats ours = of(index).stats();
    const auto by_pool = [&](MemoryCounter PoolStats::* counter) -> c10::CachingAllocator::StatArray {
      return {to_stat(ours.*counter), to_stat(ours.small.*counter), to_stat(ours.large.*counter)};
    };
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocation = by_pool(&PoolStats::allocations);
    stats.active = by_pool(&PoolStats::active);
    stats.inactive_split = by_pool(&PoolStats::gaps);
    stats.segment = by_pool(&PoolStats::segments);
    stats.allocated_bytes = by_pool(&PoolStats::allocated_bytes);
    stats.active_bytes = by_pool(&PoolStats::active_bytes);
    stats.inactive_split_bytes = by_pool(&PoolStats::gap_bytes);
    stats.reserved_bytes = by_pool(&PoolStats::reserved_bytes);
    stats.requested_bytes = by_pool(&PoolStats::requested_bytes);
    stats.max_split_size = -1;  // PyTorch's word for no limit
    stats.num_alloc_retries = static_cast<int64_t>(ours.retries);
    stats.num_ooms = static_cast<int64_t>(ours.failures);
    stats.num_device_alloc = static_cast<int64_t>(ours.segments.added);
    stats.num_device_free = static_cast<int64_t>(ours.segments.removed);
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override { of(index).reset_accumulated_stats(); }
  void resetPeakStats(c10::DeviceIndex index) override { of(index).reset_peak_stats(); }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    return {of(index).available_device_bytes(), device_properties(checked_device_index(index)).total_memory};
  }

 private:
  static ingot::Allocator& of(c10::DeviceIndex index) { return device(checked_device_index(index)).allocator(); }
};

}  // namespace

void* tensor_pointer(uint64_t address) {
  return reinterpret_cast<void*>(address ^ disguise());
}

uint64_t device_address(const void* pointer) {
  return pointer == nullptr ? 0 : reinterpret_cast<uintptr_t>(pointer) ^ disguise();
}

Lifetime::Lifetime(const TensorBase& tensor)
    : allocation_(tensor.unsafeGetTensorImpl()->unsafe_storage().data_ptr().cast_context<Allocation>(&free_tensor)),
      frees_(allocation_ != nullptr ? allocation_->frees : 0) {}

c10::DeviceAllocator& tensor_allocator() {
  static auto& allocator = *new TensorAllocator;  // tensors can outlive static destructors
  return allocator;
}

REGISTER_ALLOCATOR(kIngot, &tensor_allocator())

void resize_storage(c10::StorageImpl& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const DeviceScope scope(storage.device());
  c10::DataPtr resized = tensor_allocator().allocate(bytes);
  if (const size_t kept = std::min(bytes, storage.nbytes()); kept > 0) {
    tensor_allocator().copy_data(resized.get(), storage.data(), kept);
    const c10::Stream stream(c10::Stream::UNSAFE, storage.device(), current_stream().id());
    tensor_allocator().recordStream(storage.data_ptr(), stream);
  }
  storage.set_data_ptr_noswap(std::move(resized));
  storage.set_nbytes(bytes);
}

INGOT_IMPL(record_stream)(Tensor& self, at::Stream s) {
  tensor_allocator().recordStream(self.storage().data_ptr(), s);
}

}  // namespace ingot
