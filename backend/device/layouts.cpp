#include "backend/device/layouts.h"

#include <algorithm>
#include <memory>

#include "backend/device/fallback.h"

namespace ingot {
namespace {

class CpuKernel final : public c10::OperatorKernel {
 public:
  CpuKernel(c10::DispatchKey key, bool is_shared) : key_(key), is_shared_(is_shared) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) const {
    if (!is_shared_) return run_on_cpu(op, *stack, "sparse tensors on the ingot device", key_);
    DeviceScope scope;
    enter_device_of(op, *stack, scope);
    op.callBoxedForDispatchKey(key_, *stack);
  }

 private:
  c10::DispatchKey key_;
  bool is_shared_;
};

}  // namespace

torch::CppFunction cpu_kernel(c10::DispatchKey cpu_key, bool is_shared) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<CpuKernel>(cpu_key, is_shared));
}

void register_layout(torch::Library& library, c10::DispatchKey cpu_key, c10::ArrayRef<LayoutOp> ops,
                     std::initializer_list<OwnKernel> own) {
  for (const OwnKernel& kernel : own) library.impl(kernel.name, std::move(kernel.function));
  const bool can_fall_back = cpu_key != c10::DispatchKey::NestedTensorCPU;
  if (can_fall_back) library.impl("_copy_from_and_resize", &write_back);
  for (const LayoutOp& op : ops) {
    if (std::ranges::count(own, std::string_view(op.name), &OwnKernel::name) != 0) continue;
    if (!op.is_shared && !can_fall_back) continue;
    library.impl(op.name, cpu_kernel(cpu_key, op.is_shared));
  }
}

}  // namespace ingot
