#include "generated/ops/pointwise/activation.h"

#include <ATen/native/Activation.h>
#include <ATen/native/BinaryOps.h>
#include <ATen/native/Gelu.h>

#include "backend/launch/checks.h"
#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

constexpr const char* kFile = "pointwise/activation.metal";

constinit const Functor kGelu("gelu", kFile, "Gelu", kFloats);
constinit const Functor kGeluTanh("gelu", kFile, "GeluTanh", kFloats);
constinit const Functor kGeluBackward("gelu_backward", kFile, "GeluBackward", kFloats);
constinit const Functor kGeluTanhBackward("gelu_backward", kFile, "GeluTanhBackward", kFloats);
constinit const Functor kGlu("glu", kFile, "Glu", kFloats);
constinit const Functor kGluBackward("glu_backward", kFile, "GluBackward", kFloats);
constinit const Functor kLogSigmoid("log_sigmoid", kFile, "LogSigmoid", kFloats);
constinit const Functor kLogSigmoidBackward("log_sigmoid_backward", kFile, "LogSigmoidBackward", kFloats);

bool uses_tanh(std::string_view approximate) {
  return at::native::get_gelutype_enum(approximate) == at::native::GeluType::Tanh;
}

}  // namespace

INGOT_REUSE("relu hardtanh threshold_backward glu_backward_jvp");

INGOT_POINTWISE("_prelu_kernel", prelu_stub, "LeakyRelu", kFloats);
INGOT_POINTWISE("_prelu_kernel_backward", prelu_backward_stub, "PreluBackward", kFloats);
INGOT_POINTWISE("elu", elu_stub, "Elu", kFloats);
INGOT_POINTWISE("elu_backward", elu_backward_stub, "EluBackward", kFloats);
INGOT_POINTWISE("glu_jvp", glu_jvp_stub, "GluJvp", kFloats);
INGOT_POINTWISE("hardshrink", hardshrink_stub, "Hardshrink", kFloats);
INGOT_POINTWISE("hardshrink_backward softshrink_backward", shrink_backward_stub, "ShrinkBackward", kFloats);
INGOT_POINTWISE("hardsigmoid", hardsigmoid_stub, "Hardsigmoid", kFloats);
INGOT_POINTWISE("hardsigmoid_backward", hardsigmoid_backward_stub, "HardsigmoidBackward", kFloats);
INGOT_POINTWISE("hardswish", hardswish_stub, "Hardswish", kFloats);
INGOT_POINTWISE("hardswish_backward", hardswish_backward_stub, "HardswishBackward", kFloats);
INGOT_POINTWISE("hardtanh_backward", hardtanh_backward_stub, "HardtanhBackward", kFloats);
INGOT_POINTWISE("leaky_relu", leaky_relu_stub, "LeakyRelu", kFloats);
INGOT_POINTWISE("leaky_relu_backward", leaky_relu_backward_stub, "LeakyReluBackward", kFloats);
INGOT_POINTWISE("logit_backward", logit_backward_stub, "LogitBackward", kFloats);
INGOT_POINTWISE("mish", mish_stub, "Mish", kFloats);
INGOT_POINTWISE("mish_backward", mish_backward_stub, "MishBackward", kFloats);
INGOT_POINTWISE("sigmoid_backward", sigmoid_backward_stub, "SigmoidBackward", kInexact);
INGOT_POINTWISE("silu", silu_stub, "Silu", kInexact);
INGOT_POINTWISE("silu_backward", silu_backward_stub, "SiluBackward", kInexact);
INGOT_POINTWISE("softplus", softplus_stub, "Softplus", kFloats);
INGOT_POINTWISE("softplus_backward", softplus_backward_stub, "SoftplusBackward", kFloats);
INGOT_POINTWISE("softshrink", softshrink_stub, "Softshrink", kFloats);
INGOT_POINTWISE("tanh_backward", tanh_backward_stub, "TanhBackward", kInexact);
INGOT_POINTWISE("threshold", threshold_stub, "Threshold", kReals);

INGOT_IMPL(gelu, out)(const Tensor& /*self*/, std::string_view approximate, const Tensor& /*out*/) {
  Elementwise(*this).run(uses_tanh(approximate) ? kGeluTanh : kGelu);
}

INGOT_IMPL(gelu_backward, grad_input)
(const Tensor& /*grad_output*/, const Tensor& /*self*/, std::string_view approximate, const Tensor& /*grad_input*/) {
  Elementwise(*this).run(uses_tanh(approximate) ? kGeluTanhBackward : kGeluBackward);
}

// The iterator that PyTorch has built refers to halves that no longer exist.
INGOT_IMPL(glu, out)(const Tensor& self, int64_t dim, const Tensor& out) {
  const std::vector<Tensor> halves = self.tensor_split(2, dim);
  Elementwise(TensorIterator::borrowing_binary_op(out, halves[0], halves[1])).run(kGlu);
}

INGOT_IMPL(glu_backward, grad_input)(const Tensor& grad_output, const Tensor& self, int64_t dim, Tensor& grad_input) {
  TORCH_CHECK(self.dim() > 0 && self.size(dim) % 2 == 0, "glu_backward: the halved dimension must have an even size");
  prepare_result("glu_backward", grad_input, self.sizes(), self.scalar_type());
  const std::vector<Tensor> halves = self.tensor_split(2, dim);
  const std::vector<Tensor> grads = grad_input.tensor_split(2, dim);
  at::TensorIteratorConfig config;
  config.resize_outputs(false).add_output(grads[0]).add_output(grads[1]);
  Elementwise(config.add_const_input(grad_output).add_const_input(halves[0]).add_const_input(halves[1]).build())
      .run(kGluBackward);
  return grad_input;
}

INGOT_IMPL(glu_backward)(const Tensor& grad_output, const Tensor& self, int64_t dim) {
  Tensor grad_input = at::empty_like(self);
  return op_glu_backward_grad_input::impl(grad_output, self, dim, grad_input);
}

// The buffer serves only the CPU's backward.
INGOT_IMPL(log_sigmoid_forward, output)(const Tensor& self, Tensor& output, Tensor& buffer) {
  Elementwise(TensorIterator::unary_op(output, self)).run(kLogSigmoid);
  return {output, buffer};
}

INGOT_IMPL(log_sigmoid_forward)(const Tensor& self) {
  Tensor output = at::empty_like(self);
  Tensor buffer = at::empty({0}, self.options());
  return op_log_sigmoid_forward_output::impl(self, output, buffer);
}

INGOT_IMPL(log_sigmoid_backward)(const Tensor& grad_output, const Tensor& self, const Tensor& /*buffer*/) {
  Tensor grad_input;
  const TensorIterator iter = TensorIterator::binary_op(grad_input, grad_output, self);
  Elementwise(iter).run(kLogSigmoidBackward);
  return iter.output();
}

INGOT_IMPL(log_sigmoid_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, const Tensor& /*buffer*/, Tensor& grad_input) {
  Elementwise(TensorIterator::binary_op(grad_input, grad_output, self)).run(kLogSigmoidBackward);
  return grad_input;
}

}  // namespace ingot
