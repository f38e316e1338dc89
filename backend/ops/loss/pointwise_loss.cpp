#include "generated/ops/loss/pointwise_loss.h"

#include <ATen/native/BinaryOps.h>
#include <ATen/native/PointwiseOps.h>

#include "backend/launch/elementwise.h"
#include "backend/ops/loss/loss.h"

namespace ingot {
namespace {

constexpr const char* kFile = "loss/pointwise_loss.metal";
constexpr const char* kBce = "binary_cross_entropy";

// The op's name is all that a failed assertion can say.
constinit const Functor kCrossEntropy(
    "binary_cross_entropy: all elements of input and target should be between 0 and 1", kFile, "CrossEntropy", kFloats);
constinit const Functor kCrossEntropyBackward(kBce, kFile, "CrossEntropyBackward", kFloats);

// Over the input, the target, and the gradient and the weight if they are defined. As in PyTorch, the target's shape
// may differ from the input's by axes of size 1.
TensorIterator cross_entropy_operands(const Tensor& out, const Tensor& self, const Tensor& target, const Tensor& grad,
                                      const Tensor& weight) {
  check_dtype(kBce, self.scalar_type(), kFloats);
  TORCH_CHECK(target.scalar_type() == self.scalar_type(), kBce, ": Found dtype ", target.scalar_type(),
              " but expected ", self.scalar_type());
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).resize_outputs(false).allow_cpu_scalars(true).add_output(out).add_const_input(
      self);
  config.add_owned_const_input(
      target.sizes() == self.sizes() ? target : target.squeeze().expand_as(self.squeeze()).reshape(self.sizes()));
  if (grad.defined()) config.add_const_input(grad);
  if (weight.defined()) config.add_const_input(weight);
  return config.build();
}

}  // namespace

INGOT_POINTWISE("mse_loss", mse_stub, "SquaredError", kFloats);
INGOT_POINTWISE("mse_loss_backward", mse_backward_stub, "SquaredErrorBackward", kFloats);
INGOT_POINTWISE("smooth_l1_loss", smooth_l1_stub, "SmoothL1", kFloats);
INGOT_POINTWISE("smooth_l1_loss_backward", smooth_l1_backward_stub, "SmoothL1Backward", kFloats);
INGOT_POINTWISE("huber_loss", huber_stub, "Huber", kFloats);
INGOT_POINTWISE("huber_loss_backward", huber_backward_stub, "HuberBackward", kFloats);

INGOT_IMPL(binary_cross_entropy, out)
(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight, int64_t reduction, Tensor& out) {
  const Tensor weights = weight.value_or(Tensor());
  return reduce_losses(kBce, self.sizes(), self.scalar_type(), reduction, out, [&](const Tensor& losses) {
    const TensorIterator iter = cross_entropy_operands(losses, self, target, {}, weights);
    Elementwise op(iter, self.scalar_type());
    if (!weights.defined()) op.scalar(1);
    op.errors().run(kCrossEntropy);
  });
}

INGOT_IMPL(binary_cross_entropy)
(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight, int64_t reduction) {
  Tensor out = reduction == at::Reduction::None ? at::empty_like(self) : at::empty({}, self.options());
  return op_binary_cross_entropy_out::impl(self, target, weight, reduction, out);
}

INGOT_IMPL(binary_cross_entropy_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
 int64_t reduction, Tensor& grad_input) {
  const Tensor weights = weight.value_or(Tensor());
  prepare_result(kBce, grad_input, self.sizes(), self.scalar_type());
  const TensorIterator iter = cross_entropy_operands(grad_input, self, target, grad_output, weights);
  Elementwise op(iter, self.scalar_type());
  if (!weights.defined()) op.scalar(1);
  op.scalar(reduction == at::Reduction::Mean ? self.numel() : 1).run(kCrossEntropyBackward);
  return grad_input;
}

INGOT_IMPL(binary_cross_entropy_backward)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
 int64_t reduction) {
  Tensor out = at::empty_like(self);
  return op_binary_cross_entropy_backward_grad_input::impl(grad_output, self, target, weight, reduction, out);
}

}  // namespace ingot
