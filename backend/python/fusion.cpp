// What tests may see and change of eager fusion.
#include "backend/fusion/fusion.h"

#include "backend/fusion/kernel_cache.h"
#include "backend/python/bindings.h"
#include "runtime/os/settings.h"

namespace ingot {

void bind_fusion(py::module_& module) {
  using py::literals::operator""_a;
  using fusion::Mode;
  py::enum_<Mode>(module, "FusionMode")
      .value("OFF", Mode::Off)
      .value("WHEN_HOT", Mode::WhenHot)
      .value("FORCED", Mode::Forced);
  module.def("fusion_mode", &fusion::mode);
  module.def("set_fusion_mode", &fusion::set_mode);
  module.def("pause_poison", [](bool paused) { detail::is_poison_paused = paused; });
  module.def("fusion_statistics", [] {
    const fusion::CacheStatistics found = fusion::cache_statistics();
    return py::dict("kernels"_a = found.kernels, "failures"_a = found.failures, "last_error"_a = found.last_error,
                    "unsettled_launches"_a = found.unsettled_launches);
  });
}

}  // namespace ingot
