// An open VkDevice, its queues, and the latch that remembers its loss.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>

#include "runtime/os/process.h"
#include "runtime/vulkan/adapter.h"

namespace ingot::vulkan {

template <class T>
struct Destroyer {
  using Function = void(VKAPI_PTR*)(VkDevice, T, const VkAllocationCallbacks*);
  VkDevice device = VK_NULL_HANDLE;
  Function function = nullptr;

  void operator()(T handle) const {
    if (detail::driver_is_usable()) function(device, handle, nullptr);
  }
};

// Owns an object of a device.
template <class T>
using Handle = std::unique_ptr<std::remove_pointer_t<T>, Destroyer<T>>;

// Whoever holds the memory that the driver may run short of.
class MemoryHolder {
 public:
  virtual ~MemoryHolder() = default;

  // Waits for pending work, and returns unused memory to the driver.
  virtual void make_room() = 0;
  // Names the device, and says how much of its memory is in use.
  virtual std::string describe_memory() = 0;
};

class Context {
 public:
  explicit Context(const Adapter& adapter);
  ~Context();

  const Adapter& adapter() const { return adapter_; }
  VkDevice device() const { return device_; }
  void set_memory_holder(MemoryHolder& holder) { holder_ = &holder; }

  template <class T>
  Handle<T> own(T handle, typename Destroyer<T>::Function destroy) const {
    return Handle<T>(handle, {device_, destroy});
  }

  template <class Info, class T>
  Handle<T> create(VkResult(VKAPI_PTR* function)(VkDevice, const Info*, const VkAllocationCallbacks*, T*),
                   typename Destroyer<T>::Function destroy, const Info& info, const char* action) {
    T handle = VK_NULL_HANDLE;
    retry([&] { return function(device_, &info, nullptr, &handle); }, action);
    return own(handle, destroy);
  }

  // `action` completes "could not ...".
  void check(VkResult result, const char* action) {
    if (result < 0) [[unlikely]]
      report(result, action);
  }
  // Checks a call that has no effect if it runs out of memory, and that is then repeated after making room. That
  // submits the open batches, and takes the allocators' locks.
  void retry(const auto& call, const char* action) {
    if (const VkResult result = repeat_with_room(call); result < 0) [[unlikely]]
      report(result, action, holder_);
  }
  // For a failure that drops recorded work, after which no result could be trusted.
  void check_or_lose(VkResult result, const char* action) {
    if (result < 0) [[unlikely]]
      lose(result, action);
  }
  void require_alive() const {
    detail::require_driver();
    if (lost_.load(std::memory_order_acquire)) [[unlikely]]
      fail(ErrorKind::DeviceLost, loss_);
  }

  // The default stream has a queue to itself if there are several.
  void submit(int stream, const VkSubmitInfo& info);
  // Waits until the driver has stopped working, which it does on a lost device too.
  void wait_until_idle();

  DeviceFunctions vk;

 private:
  struct Queue {
    VkQueue handle = VK_NULL_HANDLE;
    std::mutex mutex;
  };

  VkResult repeat_with_room(const auto& call) {
    const VkResult result = call();
    if (!is_out_of_memory(result) || holder_ == nullptr) [[likely]]
      return result;
    holder_->make_room();
    return call();
  }

  [[noreturn]] void report(VkResult result, const char* action, MemoryHolder* holder = nullptr);
  [[noreturn]] void lose(VkResult result, const char* action);

  const Adapter& adapter_;
  VkDevice device_ = VK_NULL_HANDLE;
  MemoryHolder* holder_ = nullptr;
  std::deque<Queue> queues_;
  std::once_flag first_loss_;
  std::atomic<bool> lost_ = false;
  std::string loss_;
};

}  // namespace ingot::vulkan
