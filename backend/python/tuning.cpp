// Bindings for the autotuner and `ingot tune`.
#include "runtime/api/tuning.h"

#include <c10/core/DeviceGuard.h>

#include "backend/engines/gemm/tile_config.h"
#include "backend/launch/planner.h"
#include "backend/python/bindings.h"
#include "backend/tuning/autotuner.h"
#include "backend/tuning/hopper.h"
#include "backend/tuning/overrides.h"
#include "runtime/device/profile_table.h"
#include "runtime/device/stored_profile.h"

namespace ingot {
namespace {

namespace py = pybind11;
using py::literals::operator""_a;

void set_profile_field(int64_t index, std::string_view name, const detail::Numbers& numbers) {
  const c10::DeviceIndex device = checked_python_index(index);
  detail::set_field(mutable_device_profile(device), name, numbers);
  Planner::follow_profile(device);
}

detail::Numbers known_tiles(std::string_view name) {
  DeviceProfile profile{};
  borrow_tiles(profile.gemm);
  return detail::get_field(profile, name);
}

// The rows, columns and tensor-core products of each.
std::vector<std::array<int64_t, 3>> usable_tiles(int64_t index, ScalarType dtype, bool may_split_floats) {
  const c10::DeviceGuard guard(c10::Device(kIngot, checked_python_index(index)));
  std::vector<std::array<int64_t, 3>> tiles;
  for (const TileConfig& config : tile_configs(dtype, may_split_floats ? Precision::High : Precision::Highest)) {
    tiles.push_back({config.bm, config.bn, config.tensor_core_products});
  }
  return tiles;
}

// The largest of each row of blocks.
std::vector<int64_t> warpgroup_head_dims() {
  std::vector<int64_t> dims;
  dims.reserve(hopper::kAttentionBlocks.size());
  for (const hopper::AttentionBlocks& row : hopper::kAttentionBlocks) dims.push_back(row.max_head_dim);
  return dims;
}

py::dict describe_profile(int64_t index) {
  const c10::DeviceIndex device = checked_python_index(index);
  const DeviceProfile& profile = mutable_device_profile(device);
  const detail::StoredProfile stored = detail::read_stored_profile(device_properties(device));
  const auto decoded = [](const std::string& path) {
    return py::module_::import("os").attr("fsdecode")(py::bytes(path));
  };
  return py::dict("row"_a = profile.name, "has_tiles"_a = !profile.gemm.direct,
                  "path"_a = decoded(stored.path.string()), "text"_a = stored.text, "fields"_a = stored.fields,
                  "problem"_a = decoded(stored.problem), "is_newer"_a = stored.is_newer);
}

}  // namespace

void bind_tuning(py::module_& module) {
  module.def("autotuning_launches", &autotuning_launches);
  module.def("describe_profile", &describe_profile);
  module.def("get_profile_field", [](int64_t index, std::string_view name) {
    return detail::get_field(mutable_device_profile(checked_python_index(index)), name);
  });
  module.def("set_profile_field", &set_profile_field);
  module.def("store_profile", [](int64_t index, const detail::FittedFields& fields) {
    detail::store_profile(device_properties(checked_python_index(index)), fields);
  });
  module.def("known_tiles", &known_tiles);
  module.def("usable_tiles", &usable_tiles);
  module.def("warpgroup_head_dims", &warpgroup_head_dims);
  module.def("force_tile", [](std::optional<size_t> number) { overrides.tile = number; });
  module.def("trust_ptx", [] { overrides.trusts_ptx = true; });
}

}  // namespace ingot
