#include "runtime/kernel.h"

#include "runtime/api/device_state.h"
#include "runtime/api/kernel_code.h"
#include "runtime/device.h"
#include "runtime/encoder.h"
#include "runtime/os/installation.h"
#include "runtime/shader/kernel_state.h"

namespace ingot {

Kernel::Kernel(std::unique_ptr<detail::KernelState> state) : state_(std::move(state)) {}

Kernel::~Kernel() = default;

const std::string& Kernel::name() const {
  return state_->name();
}

const KernelProperties& Kernel::properties(Device& device) {
  return state_->properties(device.state());
}

bool Kernel::prepare(Device& device) {
  return state_->prepare(device.state());
}

const format::Kernel& compiled_code(Kernel& kernel, Device& device) {
  return kernel.state().plain(device.state()).code;
}

std::string source_file(Kernel& kernel) {
  return kernel.state().input().file.lexically_relative(detail::kernels_directory().parent_path()).generic_string();
}

bool is_compiled(Kernel& kernel, Device& device) {
  return kernel.state().is_compiled(device.state());
}

std::optional<KernelStatistics> kernel_statistics(Kernel& kernel, Device& device, Size3 group) {
  return kernel.state().plain(device.state()).statistics(group);
}

// Here, so that streams and their encoders do not depend on Kernel, which depends on them through Device.
void Encoder::set_kernel(Kernel& kernel) {
  bindings_.kernel = &kernel.state();
}

}  // namespace ingot
