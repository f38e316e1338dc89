#include "runtime/vulkan/timeline.h"

namespace ingot::vulkan {
namespace {

using namespace std::chrono_literals;

// How soon a sleeper notices that another thread has seen the device lost, or that it is interrupted.
constexpr std::chrono::nanoseconds kSleepSlice = 100ms;

}  // namespace

Timeline::Timeline(Context& context, std::chrono::microseconds max_spin) : context_(context), max_spin_(max_spin) {
  auto type = make<VkSemaphoreTypeCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
  type.semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE;
  auto info = make<VkSemaphoreCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO);
  info.pNext = &type;
  semaphore_ = context.create(context.vk.CreateSemaphore, context.vk.DestroySemaphore, info, "create a semaphore");
}

void Timeline::raise(std::atomic<uint64_t>& counter, uint64_t value) {
  uint64_t old = counter.load(std::memory_order_relaxed);
  while (old < value && !counter.compare_exchange_weak(old, value, std::memory_order_release)) continue;
}

bool Timeline::reached(uint64_t value) {
  if (poll(value)) return true;
  if (value > expected_.load(std::memory_order_acquire)) return false;
  wait(value);
  return true;
}

bool Timeline::poll(uint64_t value) {
  if (known_reached(value)) return true;
  context_.require_alive();
  uint64_t current = 0;
  VkResult result = context_.vk.GetSemaphoreCounterValue(context_.device(), handle(), &current);
  // Some drivers release the waiters of a lost device by signalling the highest value.
  if (current == UINT64_MAX) result = VK_ERROR_DEVICE_LOST;
  context_.check(result, "query progress");
  raise(seen_, current);
  return value <= current;
}

void Timeline::wait(uint64_t value, const std::function<void()>& meanwhile) {
  if (!known_reached(value) && !spin([&] { return poll(value); })) sleep_until(value, meanwhile);
}

void Timeline::sleep_until(uint64_t value, const std::function<void()>& meanwhile) {
  VkSemaphore semaphore = handle();
  auto info = make<VkSemaphoreWaitInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO);
  info.semaphoreCount = 1;
  info.pSemaphores = &semaphore;
  info.pValues = &value;
  while (!poll(value)) {
    const VkResult result = context_.vk.WaitSemaphores(context_.device(), &info, kSleepSlice.count());
    context_.check(result, "wait for work");
    if (result == VK_TIMEOUT && meanwhile) meanwhile();
  }
}

}  // namespace ingot::vulkan
