#include "backend/distributed/staging.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>

#include "backend/device/context.h"
#include "backend/device/host_allocator.h"

namespace ingot {

Tensor Staging::add(at::TensorList tensors, Role role) {
  TORCH_CHECK_VALUE(!tensors.empty(), op_, ": expected at least one tensor");
  const ScalarType dtype = tensors.front().scalar_type();
  int64_t count = 0;
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK_VALUE(tensor.device() == device_, op_, ": expected all tensors to be on ", device_, ", but one is on ",
                      tensor.device());
    TORCH_CHECK_TYPE(tensor.scalar_type() == dtype, op_, ": expected tensors of one dtype, not ", dtype, " and ",
                     tensor.scalar_type());
    if (role.writes) at::assert_no_internal_overlap(tensor);
    count += tensor.numel();
  }

  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  const DeviceScope scope(device_);
  const Tensor whole =
      at::detail::empty_generic({count}, &host_allocator(), c10::DispatchKeySet(c10::DispatchKey::CPU), dtype, {});
  int64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    const Tensor part = whole.narrow(0, offset, tensor.numel()).view(tensor.sizes());
    offset += tensor.numel();
    if (role.reads) part.copy_(factor_.defined() ? tensor.mul(factor_.squeeze()) : tensor, /*non_blocking=*/true);
    // An alias, in case the caller gives the tensor other data meanwhile.
    if (role.writes) outputs_.push_back({tensor.alias(), part});
  }
  if (role.reads) inputs_.push_back({reinterpret_cast<uintptr_t>(whole.const_data_ptr()), whole.nbytes()});
  return whole;
}

void Staging::write_back() const {
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  const c10::Stream stream = c10::impl::getDeviceGuardImpl(kIngot)->getStream(device_);
  for (const auto& [tensor, staged] : outputs_) {
    tensor.record_stream(stream);
    tensor.copy_(staged, /*non_blocking=*/true);
    if (!divisor_) continue;
    const bool is_integer = c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/true);
    is_integer ? tensor.div_(*divisor_, "trunc") : tensor.div_(*divisor_);
  }
}

}  // namespace ingot
