#include "generated/ops/random/dropout.h"

#include <ATen/ops/ones_like.h>

#include "backend/ops/random/random.h"

namespace ingot {
namespace {

constinit const Functor kDropout("native_dropout", "random/dropout.metal", "Dropout", kFloats);
constinit const Functor kDropoutBackward("native_dropout_backward", "random/dropout.metal", "DropoutBackward", kFloats);

std::tuple<Tensor, Tensor> dropout(const Tensor& input, double keep, ScalarType mask_dtype,
                                   const std::optional<at::Generator>& generator) {
  const Tensor out = at::empty_like(input);
  const Tensor mask = at::empty_like(out, mask_dtype);
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).add_output(out).add_output(mask).add_const_input(input);
  drawing(config.build(), Draw::Bits32, generator)
      .scalar(odds(keep), at::kLong)
      .scalar(keep == 0 ? 0 : 1 / keep)
      .run(kDropout);
  return {out, mask};
}

Tensor masked_scale(const Tensor& self, const Tensor& mask, double scale) {
  Tensor out;
  const TensorIterator iter = TensorIterator::binary_op(out, self, mask);
  Elementwise(iter).scalar(scale).run(kDropoutBackward);
  return iter.output();
}

}  // namespace

INGOT_IMPL(native_dropout)(const Tensor& input, double p, std::optional<bool> train) {
  TORCH_CHECK(p >= 0 && p <= 1, "native_dropout: the probability has to be between 0 and 1, but got ", p);
  if (!train.value_or(true)) return {input.clone(), at::ones_like(input, at::kBool)};
  return dropout(input, 1 - p, at::kBool, std::nullopt);
}

INGOT_IMPL(native_dropout_backward)(const Tensor& grad_output, const Tensor& mask, double scale) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "native_dropout_backward: the mask must be Bool, not ",
              mask.scalar_type());
  if (!grad_output.is_floating_point()) return grad_output.mul(mask).mul(scale);
  return masked_scale(grad_output, mask, scale);
}

// Here `p` is the probability of keeping an element.
// NOLINTNEXTLINE(performance-unnecessary-value-param): PyTorch fixes the signature
INGOT_IMPL(_fused_dropout)(const Tensor& self, double p, std::optional<at::Generator> generator) {
  TORCH_CHECK(p >= 0 && p <= 1, "_fused_dropout: the probability has to be between 0 and 1, but got ", p);
  return dropout(self, p, at::kByte, generator);
}

INGOT_IMPL(_masked_scale)(const Tensor& self, const Tensor& mask, double scale) {
  TORCH_CHECK(mask.scalar_type() == at::kByte, "_masked_scale: mask should be torch.uint8 dtype");
  return masked_scale(self, mask, scale);
}

}  // namespace ingot
