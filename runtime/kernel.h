#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/api.h"
#include "runtime/kernel_properties.h"

namespace ingot {

class Device;

namespace detail {
class KernelState;
}

// One function of a ShaderLibrary. It serves every device, and is compiled for each when first needed.
class INGOT_API Kernel {
 public:
  explicit Kernel(std::unique_ptr<detail::KernelState> state);
  ~Kernel();

  const std::string& name() const;
  const KernelProperties& properties(Device& device);
  // Has the kernel compiled in the background, and returns whether that is done. It never waits, and an error is left
  // for the first use.
  bool prepare(Device& device);

  detail::KernelState& state() { return *state_; }

 private:
  std::unique_ptr<detail::KernelState> state_;
};

}  // namespace ingot
