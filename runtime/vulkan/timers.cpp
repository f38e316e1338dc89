#include "runtime/vulkan/timers.h"

namespace ingot::vulkan {

using detail::Timestamp;

uint32_t Timers::valid_bits() const {
  return context_.adapter().has.queue_families[context_.adapter().queue_family].timestampValidBits;
}

TimerPool Timers::create_pool(uint32_t count) const {
  auto info = make<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
  info.queryType = VK_QUERY_TYPE_TIMESTAMP;
  info.queryCount = count;
  return context_.create(context_.vk.CreateQueryPool, context_.vk.DestroyQueryPool, info, "create timers");
}

std::shared_ptr<const Timestamp> Timers::acquire() {
  if (!exist()) fail(ErrorKind::Unavailable, context_.adapter().properties.name + " cannot time its work");
  std::unique_lock lock(mutex_);
  if (free_.empty()) {
    constexpr uint32_t kCount = 256;
    // Making room for the pool may give timers back.
    lock.unlock();
    TimerPool pool = create_pool(kCount);
    lock.lock();
    pools_.push_back(std::move(pool));
    for (uint32_t i = 0; i < kCount; ++i) free_.push_back({.pool = pools_.back().get(), .index = i, .reset_count = 1});
  }
  const Timestamp taken = free_.back();
  free_.pop_back();
  lock.unlock();

  const auto give_back = [this](const Timestamp* timestamp) {
    const std::unique_ptr<const Timestamp> owner(timestamp);
    if (!detail::driver_is_usable()) return;
    const std::lock_guard guard(mutex_);
    free_.push_back(*timestamp);
  };
  return {new Timestamp(taken), give_back};
}

void Timers::read(void* pool, uint32_t first, std::span<uint64_t> ticks) const {
  if (ticks.empty()) return;
  context_.check(context_.vk.GetQueryPoolResults(context_.device(), static_cast<VkQueryPool>(pool), first,
                                                 static_cast<uint32_t>(ticks.size()), ticks.size_bytes(), ticks.data(),
                                                 sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                 "read a timer");
}

uint64_t Timers::read(const Timestamp& timestamp) const {
  uint64_t ticks = 0;
  read(timestamp.pool, timestamp.index, {&ticks, 1});
  return ticks;
}

int64_t Timers::ticks_between(uint64_t start, uint64_t end) const {
  // The counter wraps, so the difference is sign-extended from its width.
  const uint32_t unused = 64 - valid_bits();
  return static_cast<int64_t>((end - start) << unused) >> unused;
}

double Timers::nanoseconds_between(const Timestamp& start, const Timestamp& end) const {
  return static_cast<double>(ticks_between(read(start), read(end))) * period();
}

std::optional<uint64_t> Timers::now() const {
  if (!exist() || context_.vk.GetCalibratedTimestampsEXT == nullptr) return std::nullopt;
  auto info = make<VkCalibratedTimestampInfoEXT>(VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT);
  info.timeDomain = VK_TIME_DOMAIN_DEVICE_EXT;
  uint64_t ticks = 0;
  uint64_t deviation = 0;
  const VkResult result = context_.vk.GetCalibratedTimestampsEXT(context_.device(), 1, &info, &ticks, &deviation);
  return result == VK_SUCCESS ? std::optional(ticks) : std::nullopt;
}

}  // namespace ingot::vulkan
