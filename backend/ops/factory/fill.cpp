// fill_, zero_, masked_fill_ and eye.
#include "generated/ops/factory/fill.h"

#include <ATen/native/Fill.h>

#include <algorithm>

#include "backend/launch/elementwise.h"
#include "backend/launch/transfer.h"

namespace ingot {
namespace {

constinit const Functor kFill("fill_", "factory/fill.metal", "Identity", kAllDTypes);
constinit const Functor kMaskedFill("masked_fill_", "factory/fill.metal", "MaskedFill", kAllDTypes);

void fill(TensorIterator& iter, const Scalar& value) {
  const Tensor& out = iter.tensor(0);
  const ScalarBytes element(value, iter.dtype());
  if (prefers_transfer(out.nbytes()) && out.is_non_overlapping_and_dense()) {
    const std::span bytes(static_cast<const uint8_t*>(element.data()), out.element_size());
    if (std::ranges::count(bytes, bytes[0]) == std::ssize(bytes)) {
      return current_stream().fill(writable_span(out), bytes[0]);
    }
  }
  Elementwise::on_bits(iter).scalar(element, bits_dtype(iter.dtype())).run(kFill);
}

// `value`, if it is a tensor, is on the device.
template <class Value>
Tensor& masked_fill(Tensor& self, const Tensor& mask, const Value& value) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_fill_ only supports boolean masks, but got mask with dtype ",
              mask.dtype());
  TORCH_CHECK(mask.device() == self.device(), "masked_fill_: expected self and mask to be on the same device, but got ",
              "mask on ", mask.device(), " and self on ", self.device());
  at::assert_no_partial_overlap(self, mask);
  const c10::MaybeOwned<Tensor> broadcast = at::expand_inplace(self, mask, "masked_fill_");
  at::TensorIteratorConfig config;
  config.set_check_mem_overlap(false).check_all_same_dtype(false).resize_outputs(false);
  config.add_output(self).add_const_input(self).add_const_input(*broadcast);
  if constexpr (std::is_same_v<Value, Tensor>) config.add_const_input(value);
  const TensorIterator iter = config.build();

  Elementwise op(iter, self.scalar_type());
  if constexpr (std::is_same_v<Value, Scalar>) op.rounded_scalar(value);
  op.keep_dtype(1).run(kMaskedFill);
  return self;
}

}  // namespace

INGOT_STUB("fill_.Scalar fill_.Tensor zero_", fill_stub, fill);

INGOT_IMPL(masked_fill_, Scalar)(Tensor& self, const Tensor& mask, const Scalar& value) {
  return masked_fill(self, mask, value);
}

INGOT_IMPL(masked_fill_, Tensor)(Tensor& self, const Tensor& mask, const Tensor& value) {
  TORCH_CHECK(value.dim() == 0, "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ",
              value.dim(), " dimension(s).");
  // A value that has to be converted may not fit, which only the host can tell.
  if (value.device() != self.device() || value.dtype() != self.dtype()) return masked_fill(self, mask, value.item());
  return masked_fill(self, mask, value.is_alias_of(self) ? value.clone() : value);
}

INGOT_IMPL(eye, m_out)(int64_t n, int64_t m, Tensor& out) {
  TORCH_CHECK(n >= 0, "eye: n must be greater or equal to 0, got ", n);
  TORCH_CHECK(m >= 0, "eye: m must be greater or equal to 0, got ", m);
  out.resize_({n, m}).zero_().diagonal().fill_(1);
  return out;
}

INGOT_IMPL(eye, out)(int64_t n, Tensor& out) {
  return op_eye_m_out::impl(n, n, out);
}

}  // namespace ingot
