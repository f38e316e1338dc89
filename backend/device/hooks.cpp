// What PyTorch's device-generic code asks of an accelerator.
#include <ATen/detail/PrivateUse1HooksInterface.h>

#include "backend/device/allocator.h"
#include "backend/device/context.h"
#include "backend/device/generator.h"
#include "backend/device/host_allocator.h"
#include "runtime/allocator.h"

namespace ingot {
namespace {

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return device_count() > 0; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override { return is_device_open(index); }

  c10::DeviceIndex deviceCount() const override { return static_cast<c10::DeviceIndex>(device_count()); }
  c10::DeviceIndex getCurrentDevice() const override { return current_device_index(); }
  void setCurrentDevice(c10::DeviceIndex index) const override { exchangeDevice(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    return exchange_device_index(checked_device_index(index));
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override { return exchangeDevice(index); }

  // Two devices can use the same address, so the current one is searched first.
  c10::Device getDeviceFromPtr(void* data) const override {
    for (int step = 0; step < Device::kMaxCount; ++step) {
      const auto index = static_cast<c10::DeviceIndex>((current_device_index() + step) % Device::kMaxCount);
      if (is_device_open(index) && device(index).allocator().find(reinterpret_cast<uintptr_t>(data)) != nullptr) {
        return {kIngot, index};
      }
    }
    TORCH_CHECK(false, "ingot: the address ", data, " is not in the memory of any device");
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override { return default_generator(index); }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override { return new_generator(index); }

  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }
  c10::Allocator* getPinnedMemoryAllocator() const override { return &host_allocator(); }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(*storage.unsafeGetStorageImpl(), bytes);
  }
};

[[maybe_unused]] const bool kRegistered = (at::RegisterPrivateUse1HooksInterface(new Hooks), true);

}  // namespace
}  // namespace ingot
