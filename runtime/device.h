// Devices are found at the first call of anything here, opened at first use, and live as long as the process.
#pragma once

#include <memory>
#include <string>

#include "runtime/api.h"
#include "runtime/device_properties.h"
#include "runtime/limits.h"

namespace ingot {

class Allocator;
class Stream;
struct DeviceProfile;

namespace detail {
class DeviceState;
}

class INGOT_API Device {
 public:
  static constexpr int kMaxCount = detail::kMaxDevices;
  static constexpr int kMaxStreams = detail::kMaxStreams;

  explicit Device(std::unique_ptr<detail::DeviceState> state);
  ~Device();

  int index() const { return index_; }
  const DeviceProperties& properties() const { return *properties_; }
  bool has(format::Feature feature) const { return properties_->target.has(feature); }

  Allocator& allocator();
  // Page-locked host memory, which this device can read and write in place.
  Allocator& pinned_allocator();

  Stream& default_stream() { return stream(0); }
  // Streams are made on first use. 0 <= id < kMaxStreams.
  Stream& stream(int id);
  // The streams other than the default one, in rotation.
  Stream& next_stream();

  // Waits for every stream.
  void synchronize();

  detail::DeviceState& state() { return *state_; }

 private:
  std::unique_ptr<detail::DeviceState> state_;
  int index_;
  const DeviceProperties* properties_;
};

// 0 when there is no usable device; `unavailable_reason` then says what to install or what is missing.
INGOT_API int device_count() noexcept;
INGOT_API std::string unavailable_reason();

// These two do not open the device. The profile is internal (runtime/device/device_profile.h).
INGOT_API const DeviceProperties& device_properties(int index);
INGOT_API const DeviceProfile& device_profile(int index);
INGOT_API Device& device(int index);
// Touches no driver.
INGOT_API bool is_device_open(int index) noexcept;

// True in a child forked after Vulkan was first used. There, freeing memory does nothing and all else fails.
INGOT_API bool is_forked_child() noexcept;

// Waits for pending work and saves caches; the devices stay usable. It runs at exit, but a program that may end with
// work pending should call it earlier, before the driver's own exit handlers. A kernel's error that no thread has been
// told of is printed, and turns an exit status of 0 into 1.
INGOT_API void finish_all_devices() noexcept;

}  // namespace ingot
