#include "backend/device/context.h"

#include <array>
#include <utility>

#include "backend/compat/dormancy.h"
#include "backend/device/float64_fallback.h"

namespace ingot {
namespace {

struct ThreadContext {
  c10::DeviceIndex device = 0;
  std::array<uint8_t, Device::kMaxCount> stream_ids{};
};

thread_local constinit ThreadContext context;

}  // namespace

c10::DeviceIndex current_device_index() noexcept {
  return context.device;
}

c10::DeviceIndex exchange_device_index(c10::DeviceIndex index) noexcept {
  return std::exchange(context.device, index);
}

c10::DeviceIndex checked_device_index(c10::DeviceIndex index) {
  // Every tensor is made after a call of this, and importing must not start the driver.
  [[maybe_unused]] static const bool kRegistered = (register_float64_fallback(), true);
  if (index < 0) index = context.device;
  if (is_device_open(index)) return index;
  const int count = device_count();
  TORCH_CHECK(count > 0, "ingot: ", unavailable_reason());
  TORCH_CHECK(index < count, "ingot: invalid device index ", int{index}, "; the number of devices is ", count);
  set_dormant(false);
  return index;
}

Device& current_device() {
  return device(context.device);
}

Stream& current_stream() {
  return current_stream(context.device);
}

Stream& current_stream(c10::DeviceIndex index) {
  Device& owner = device(index);
  return owner.stream(context.stream_ids[index]);
}

int current_stream_id(c10::DeviceIndex index) noexcept {
  return context.stream_ids[index];
}

void set_current_stream_id(c10::DeviceIndex index, int id) noexcept {
  context.stream_ids[index] = static_cast<uint8_t>(id);
}

Stream& runtime_stream(c10::Stream stream) {
  TORCH_CHECK(stream.device_type() == kIngot && stream.id() >= 0 && stream.id() < Device::kMaxStreams,
              "ingot: not one of this device's streams: ", stream);
  return device(checked_device_index(stream.device_index())).stream(static_cast<int>(stream.id()));
}

}  // namespace ingot
