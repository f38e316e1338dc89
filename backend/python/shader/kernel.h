// A kernel of torch.ingot.compile_shader.
#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <memory>

#include "backend/python/shader/parameters.h"
#include "format/kernel.h"
#include "runtime/device.h"
#include "runtime/shader_library.h"

namespace ingot {

class UserKernel {
 public:
  // The kernel and its signature belong to the library.
  UserKernel(std::shared_ptr<ShaderLibrary> library, Kernel& kernel, const format::Signature& signature)
      : library_(std::move(library)), kernel_(kernel), parameters_(kernel.name(), signature) {}

  const KernelProperties& properties();

  void call(const pybind11::args& args, pybind11::handle threads, pybind11::handle group_size, pybind11::handle casts,
            pybind11::handle error_buffer, pybind11::handle threadgroup_memory);

 private:
  // For the current device.
  const format::Kernel& code();

  std::shared_ptr<ShaderLibrary> library_;
  Kernel& kernel_;
  Parameters parameters_;
  std::array<const format::Kernel*, Device::kMaxCount> code_by_device_{};  // guarded by the GIL
};

}  // namespace ingot
