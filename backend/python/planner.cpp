// The planner, for torch.compile's code generator.
#include "backend/launch/planner.h"

#include "backend/python/bindings.h"
#include "backend/tuning/profile.h"
#include "kernels/common/team.h"

namespace ingot {

void bind_planner(pybind11::module_& module) {
  namespace py = pybind11;
  py::enum_<ThreadLayout>(module, "ThreadLayout")
      .value("FLAT", ThreadLayout::Flat)
      .value("TILES", ThreadLayout::Tiles)
      .value("ROWS", ThreadLayout::Rows)
      .value("COLUMNS", ThreadLayout::Columns);

  py::class_<FusedPlan>(module, "FusedPlan")
      .def_readonly("layout", &FusedPlan::layout)
      .def_readonly("team_size", &FusedPlan::team_size)
      .def_readwrite("width", &FusedPlan::width)
      .def_readonly("slots", &FusedPlan::slots)
      .def_property_readonly("teams_per_group", [](const FusedPlan& plan) { return kTeamGroupSize / plan.team_size; });
  module.attr("VECTOR_WIDTH") = FusedPlan::kVectorWidth;
  module.attr("TILE_SIDE") = FusedPlan::kTileSide;

  py::class_<Planner>(module, "Planner")
      .def(py::init([](int64_t index) { return Planner::of(checked_python_index(index)); }))
      .def_readwrite("threads_to_fill", &Planner::threads_to_fill)
      .def_readwrite("simd_width", &Planner::simd_width)
      .def_readwrite("max_fused_accesses", &Planner::max_fused_accesses)
      .def_readwrite("max_resident_elements", &Planner::max_resident_elements)
      .def_readwrite("min_column_accesses", &Planner::min_column_accesses)
      .def_readwrite("min_vector_elements", &Planner::min_vector_elements)
      .def("pointwise", &Planner::fused_pointwise)
      .def("rows", &Planner::fused_rows)
      .def("columns", &Planner::fused_columns)
      .def("__bytes__",
           [](const Planner& planner) { return py::bytes(reinterpret_cast<const char*>(&planner), sizeof planner); });
  module.def("planned_cores", [](int64_t index) { return device_profile(checked_python_index(index)).cores; });
}

}  // namespace ingot
