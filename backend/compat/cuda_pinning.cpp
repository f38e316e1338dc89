// `torch.empty(pin_memory=True)` and the other factories ask CUDA for pinned memory wherever CUDA has a device,
// although `pin_memory()` and `is_pinned()` ask the accelerator, which is Ingot. This sends CUDA's requests to Ingot's
// allocator. PyTorch has no such allocator to wrap in a build without CUDA.
#include <ATen/Context.h>
#include <ATen/core/CachingHostAllocator.h>

#include "backend/compat/dormancy.h"
#include "backend/device/context.h"

namespace ingot {
namespace {

class RedirectingAllocator final : public at::HostAllocator {
 public:
  explicit RedirectingAllocator(at::HostAllocator& cuda) : cuda_(cuda) {}

  c10::DataPtr allocate(size_t bytes) override {
    if (is_dormant() || device_count() == 0) return cuda_.allocate(bytes);
    // Through the context, which marks the device as initialized. Until then `is_pinned()` is always false.
    return at::globalContext().getPinnedMemoryAllocator(kIngot)->allocate(bytes);
  }

  // To CUDA, Ingot's pinned memory is pageable, and it ignores such pointers.
  bool record_event(void* pointer, void* context, c10::Stream stream) override {
    return cuda_.record_event(pointer, context, stream);
  }
  void copy_data(void* destination, const void* source, size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }
  void empty_cache() override { cuda_.empty_cache(); }
  at::HostStats get_stats() override { return cuda_.get_stats(); }
  void reset_accumulated_stats() override { cuda_.reset_accumulated_stats(); }
  void reset_peak_stats() override { cuda_.reset_peak_stats(); }
  void begin_allocate_to_pool(c10::MempoolId_t pool, std::function<bool(c10::Stream)> filter) override {
    cuda_.begin_allocate_to_pool(pool, std::move(filter));
  }
  void end_allocate_to_pool(c10::MempoolId_t pool) override { cuda_.end_allocate_to_pool(pool); }
  void release_pool(c10::MempoolId_t pool) override { cuda_.release_pool(pool); }

 private:
  at::HostAllocator& cuda_;
};

[[maybe_unused]] const bool kRegistered = [] {
  at::HostAllocator* cuda = at::getHostAllocator(c10::kCUDA);
  if (cuda != nullptr) at::setHostAllocator(c10::kCUDA, new RedirectingAllocator(*cuda), /*priority=*/1);
  return true;
}();

}  // namespace
}  // namespace ingot
