// Loading this module registers the device and its ops with PyTorch. It does not touch Vulkan.
#include <torch/csrc/Exceptions.h>

#include "backend/python/bindings.h"

PYBIND11_MODULE(_C, module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11's signature
  pybind11::register_local_exception_translator([](std::exception_ptr error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const c10::Error&) {
      torch::translate_exception_to_python(error);
    }
  });
  ingot::bind_device(module);
  ingot::bind_device_names(module);
  ingot::bind_diagnosis(module);
  ingot::bind_fusion(module);
  ingot::bind_generated_kernels(module);
  ingot::bind_graphs(module);
  ingot::bind_interrupts(module);
  ingot::bind_memory(module);
  ingot::bind_printing();
  ingot::bind_planner(module);
  ingot::bind_profiler(module);
  ingot::bind_shaders(module);
  ingot::bind_tuning(module);
}
