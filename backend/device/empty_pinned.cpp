// PyTorch's factories pin for CUDA wherever CUDA has a device, although `pin_memory()` and `is_pinned()` ask the
// accelerator, which is ours. These take the place of the two CPU kernels that the factories call.
#include <ATen/EmptyTensor.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/empty_native.h>
#include <ATen/ops/empty_strided_native.h>
#include <torch/library.h>

#include "backend/aten.h"
#include "backend/device/context.h"

namespace ingot {
namespace {

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::CPU);

bool pins_for_us(std::optional<bool> pin_memory) {
  return pin_memory.value_or(false) && device_count() > 0;
}

// Until it has been asked for in this way, `is_pinned()` is false of everything.
c10::Allocator* pinned_allocator() {
  return at::globalContext().getPinnedMemoryAllocator(kIngot);
}

Tensor filled_if_deterministic(Tensor tensor) {
  const at::Context& context = at::globalContext();
  if (context.deterministicAlgorithms() && context.deterministicFillUninitializedMemory()) {
    at::native::fill_empty_deterministic_(tensor);
  }
  return tensor;
}

Tensor empty_on_host(IntArrayRef size, std::optional<ScalarType> dtype, std::optional<at::Layout> layout,
                     std::optional<at::Device> device, std::optional<bool> pin_memory,
                     std::optional<at::MemoryFormat> memory_format) {
  if (!pins_for_us(pin_memory)) return at::native::empty_cpu(size, dtype, layout, device, pin_memory, memory_format);
  return filled_if_deterministic(
      at::detail::empty_generic(size, pinned_allocator(), kKeys, c10::dtype_or_default(dtype), memory_format));
}

Tensor empty_strided_on_host(IntArrayRef size, IntArrayRef stride, std::optional<ScalarType> dtype,
                             std::optional<at::Layout> layout, std::optional<at::Device> device,
                             std::optional<bool> pin_memory) {
  if (!pins_for_us(pin_memory)) return at::native::empty_strided_cpu(size, stride, dtype, layout, device, pin_memory);
  return filled_if_deterministic(
      at::detail::empty_strided_generic(size, stride, pinned_allocator(), kKeys, c10::dtype_or_default(dtype)));
}

class IgnoreWarnings final : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

TORCH_LIBRARY_IMPL(aten, CPU, m) {
  IgnoreWarnings about_overriding;
  const c10::WarningUtils::WarningHandlerGuard guard(&about_overriding);
  m.impl("empty.memory_format", TORCH_FN(empty_on_host));
  m.impl("empty_strided", TORCH_FN(empty_strided_on_host));
}

}  // namespace
}  // namespace ingot
