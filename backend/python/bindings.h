#pragma once

#include <torch/csrc/utils/pybind.h>

namespace ingot {

// Any negative index is the current device.
c10::DeviceIndex checked_python_index(int64_t index);

void bind_device(pybind11::module_& module);
void bind_device_names(pybind11::module_& module);
void bind_diagnosis(pybind11::module_& module);
void bind_fusion(pybind11::module_& module);
void bind_generated_kernels(pybind11::module_& module);
void bind_graphs(pybind11::module_& module);
void bind_interrupts(pybind11::module_& module);
void bind_memory(pybind11::module_& module);
void bind_planner(pybind11::module_& module);
void bind_printing();
void bind_profiler(pybind11::module_& module);
void bind_shaders(pybind11::module_& module);
void bind_tuning(pybind11::module_& module);

}  // namespace ingot
