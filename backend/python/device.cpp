// Bindings for devices and events.
#include <torch/csrc/Event.h>

#include "backend/compat/dormancy.h"
#include "backend/device/context.h"
#include "backend/device/fallback.h"
#include "backend/device/generator.h"
#include "backend/python/bindings.h"
#include "runtime/event.h"

namespace ingot {
namespace {

namespace py = pybind11;

using ReleasesGil = py::call_guard<py::gil_scoped_release>;

py::dict describe(int64_t index) {
  constexpr std::array kKinds{"discrete", "integrated", "virtual", "cpu"};
  const DeviceProperties& properties = device_properties(checked_python_index(index));
  py::list features;
  for (size_t i = 0; i < format::kFeatureNames.size(); ++i) {
    if (properties.target.has(static_cast<format::Feature>(i))) features.append(format::kFeatureNames.at(i));
  }
  using py::literals::operator""_a;
  return py::dict(
      "name"_a = properties.name, "driver"_a = properties.driver,
      "kind"_a = kKinds.at(static_cast<size_t>(properties.kind)), "total_memory"_a = properties.total_memory,
      "multi_processor_count"_a = properties.compute_units, "simd_width"_a = properties.target.simd_width,
      "max_threads_per_threadgroup"_a = properties.max_threads_per_threadgroup,
      "max_threadgroup_memory"_a = properties.target.threadgroup_bytes, "features"_a = py::frozenset(features));
}

// torch.Event.elapsed_time refuses a subclass, and an event that is still pending.
double elapsed_time(py::handle start, py::handle end) {
  const auto recorded = [](py::handle object) -> const Event& {
    TORCH_CHECK_TYPE(THPEvent_Check(object.ptr()), "elapsed_time: expected an Event, not ",
                     Py_TYPE(object.ptr())->tp_name);
    const c10::Event& event = reinterpret_cast<THPEvent*>(object.ptr())->event;
    TORCH_CHECK_VALUE(event.device_type() == kIngot, "elapsed_time: both events must belong to an ingot device");
    TORCH_CHECK_VALUE(event.flag() == c10::EventFlag::BACKEND_DEFAULT,
                      "elapsed_time: both events must be created with enable_timing=True");
    TORCH_CHECK_VALUE(event.was_marked_for_recording(), "elapsed_time: both events must be recorded");
    return *static_cast<const Event*>(event.eventId());
  };
  const Event& first = recorded(start);
  const Event& last = recorded(end);
  const py::gil_scoped_release unlocked;
  return first.milliseconds_until(last);
}

}  // namespace

c10::DeviceIndex checked_python_index(int64_t index) {
  TORCH_CHECK(index <= std::numeric_limits<c10::DeviceIndex>::max(), "ingot: invalid device index ", index);
  return checked_device_index(static_cast<c10::DeviceIndex>(std::max<int64_t>(index, -1)));
}

void bind_device(py::module_& module) {
  module.attr("MAX_DEVICES") = Device::kMaxCount;
  module.def("device_count", &device_count);
  module.def("has_gpu", [] { return device_count() > 0 && device_properties(0).kind != DeviceKind::Cpu; });
  module.def("is_dormant", &is_dormant);
  module.def("set_dormant", &set_dormant);
  module.def("is_forked_child", &is_forked_child);
  module.def("checked_device", &checked_python_index);
  module.def("current_device", &current_device_index);
  module.def("exchange_device", [](int64_t index) { return exchange_device_index(checked_python_index(index)); });
  module.def("describe_device", &describe);
  module.def("synchronize", [](int64_t index) { device(checked_python_index(index)).synchronize(); }, ReleasesGil());
  module.def("default_generator", [](c10::DeviceIndex index) { return default_generator(index); });
  module.def("fallback_counts", &fallback_counts);
  module.def("elapsed_time", &elapsed_time);
}

}  // namespace ingot
