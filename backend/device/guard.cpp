// Devices, streams and events, as torch.Stream, torch.Event, torch.accelerator and the autograd engine reach them.
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "backend/compat/dormancy.h"
#include "backend/device/allocator.h"
#include "backend/device/autograd_threads.h"
#include "backend/device/context.h"
#include "backend/launch/dtypes.h"
#include "backend/torch_version.h"
#include "runtime/event.h"
#include "runtime/graph.h"

namespace ingot {
namespace {

c10::Stream make_stream(c10::DeviceIndex index, int id) {
  return c10::Stream(c10::Stream::UNSAFE, c10::Device(kIngot, index), id);
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kIngot; }
  c10::DeviceIndex deviceCount() const noexcept override {
    return static_cast<c10::DeviceIndex>(is_dormant() ? 0 : device_count());
  }

  c10::Device getDevice() const override { return {kIngot, current_device_index()}; }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {kIngot, exchange_device_index(checked_device_index(device.index()))};
  }
  void setDevice(c10::Device device) const override { exchangeDevice(device); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) exchange_device_index(device.index());
  }
  void synchronizeDevice(c10::DeviceIndex index) const override { device(checked_device_index(index)).synchronize(); }

  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    const bool has_double =
        device_properties(checked_device_index(device.index())).target.has(format::Feature::Float64);
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = 0;
    for (unsigned index = 0; index < c10::NumScalarTypes; ++index) {
      const auto dtype = static_cast<ScalarType>(index);
      if (kAllDTypes.contains(dtype) && (has_double || c10::toRealValueType(dtype) != at::kDouble)) {
        capability.capability_data.capability_bits |= uint64_t{1} << index;
      }
    }
    return capability;
  }

  c10::Stream getStream(c10::Device device) const override {
    const c10::DeviceIndex index = checked_device_index(device.index());
    start_missing_autograd_threads();  // autograd asks for the stream of every tensor that it records
    return make_stream(index, current_stream_id(index));
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return make_stream(checked_device_index(device.index()), 0);
  }
  c10::Stream getNewStream(c10::Device owner, int /*priority*/) const override {
    const c10::DeviceIndex index = checked_device_index(owner.index());
    return make_stream(index, device(index).next_stream().id());
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*high_priority*/) const override {
    return getNewStream(device, 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::Stream previous = getStream(stream.device());
    set_current_stream_id(previous.device_index(), runtime_stream(stream).id());
    note_autograd_thread(previous.device_index());  // autograd comes here for each node
    return previous;
  }
  bool queryStream(const c10::Stream& stream) const override { return runtime_stream(stream).query(); }
  void synchronizeStream(const c10::Stream& stream) const override { runtime_stream(stream).synchronize(); }
#if INGOT_TORCH_AT_LEAST(2, 13)
  bool isStreamCapturing(const c10::Stream& stream) const override {
    return capturing_graph(runtime_stream(stream)) != nullptr;
  }
#endif
  void recordDataPtrOnStream(const c10::DataPtr& data, const c10::Stream& stream) const override {
    tensor_allocator().recordStream(data, stream);
  }

  // PyTorch holds an event as an untyped pointer, which is null until it is first recorded.
  void record(void** event, const c10::Stream& stream, c10::DeviceIndex index, c10::EventFlag flag) const override {
    TORCH_CHECK(index == -1 || index == stream.device_index(), "ingot: an event of device ", int{index},
                " cannot be recorded on device ", int{stream.device_index()});
    Stream& target = runtime_stream(stream);
    if (*event == nullptr) *event = new Event(flag == c10::EventFlag::BACKEND_DEFAULT);
    static_cast<Event*>(*event)->record(target);
  }
  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Event*>(event);
  }
  void block(void* event, const c10::Stream& stream) const override {
    if (event != nullptr) static_cast<Event*>(event)->block(runtime_stream(stream));
  }
  bool queryEvent(void* event) const override { return event == nullptr || static_cast<Event*>(event)->query(); }
  void synchronizeEvent(void* event) const override {
    if (event != nullptr) static_cast<Event*>(event)->synchronize();
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    TORCH_CHECK(start != nullptr && end != nullptr, "elapsed_time: both events must have been recorded");
    return static_cast<Event*>(start)->milliseconds_until(*static_cast<Event*>(end));
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

}  // namespace
}  // namespace ingot
