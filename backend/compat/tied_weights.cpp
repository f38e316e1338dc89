// `Module.to` keeps a parameter's identity, and so the ties between modules, only if this op says that its data can
// be swapped in place. PyTorch's kernel says so only of the devices that it ships with.
#include <ATen/ops/_has_compatible_shallow_copy_type_native.h>
#include <torch/library.h>

#include "backend/aten.h"

namespace ingot {
namespace {

bool is_plain(const Tensor& tensor) {
  const bool known_device = tensor.is_privateuseone() || tensor.is_cpu() || tensor.is_cuda() || tensor.is_xpu();
  return known_device && tensor.key_set().has(c10::DispatchKey::Dense);
}

bool can_swap_data(const Tensor& self, const Tensor& from) {
  return (is_plain(self) && is_plain(from)) || at::native::_has_compatible_shallow_copy_type(self, from);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_has_compatible_shallow_copy_type", &can_swap_data);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  m.impl("_has_compatible_shallow_copy_type", &can_swap_data);
}

}  // namespace
}  // namespace ingot
