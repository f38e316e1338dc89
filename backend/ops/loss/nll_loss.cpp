#include <ATen/OpMathType.h>
#include <ATen/core/Reduction.h>

#include <algorithm>

#include "backend/launch/checks.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "generated/ops/loss/nll_loss.h"
#include "kernels/loss/nll_loss_params.h"

namespace ingot {
namespace {

const KernelTemplate kEach("loss/nll_loss.metal", "nll_loss_each");
const KernelTemplate kPartials("loss/nll_loss.metal", "nll_loss_partials");
const KernelTemplate kTotal("loss/nll_loss.metal", "nll_loss_total");
const KernelTemplate kBackward("loss/nll_loss.metal", "nll_loss_backward");

constexpr const char* kOp = "nll_loss";

// The input is [classes] or [batch, classes, ...].
NllLossParams params_of(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t ignore_index) {
  check_dtype(kOp, input.scalar_type(), kFloats);
  TORCH_CHECK(target.scalar_type() == at::kLong || target.scalar_type() == at::kByte, kOp,
              ": expected a target of scalar type Long but found ", target.scalar_type());
  check_scalar_type(kOp, "the weight", weight, input.scalar_type());
  if (input.dim() == 1) {
    TORCH_CHECK(target.numel() == 1, kOp, ": a 1-d input takes one target, but got ", target.numel());
    return {1, input.size(0), 1, ignore_index};
  }
  return {target.numel(), input.size(1), c10::multiply_integers(input.sizes().slice(2)), ignore_index};
}

void forward(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t reduction, int64_t ignore_index,
             const Tensor& output, const Tensor& total_weight) {
  const NllLossParams params = params_of(input, target, weight, ignore_index);
  const ScalarType dtype = input.scalar_type();
  if (reduction == at::Reduction::None && input.dim() > 1) {
    total_weight.zero_();
    return launch(kEach(dtype, target.scalar_type()), threads(params.samples), reads_dense(input), reads_dense(target),
                  reads_dense(weight), writes_dense(output), params, error_sink(kOp));
  }
  const int64_t group_size = kTeamGroupSize;
  const int64_t groups = std::min(ceil_div(params.samples, group_size), group_size);
  const Tensor partials = at::empty({groups, 2}, input.options().dtype(at::toOpMathType(dtype)));
  launch(kPartials(dtype, target.scalar_type()), flat_grid(groups), reads_dense(input), reads_dense(target),
         reads_dense(weight), writes(partials), params, error_sink(kOp));
  launch(kTotal(dtype), flat_grid(1), reads(partials), writes(output), writes(total_weight),
         static_cast<uint32_t>(groups), static_cast<uint32_t>(reduction == at::Reduction::Mean));
}

void backward(const Tensor& grad_output, const Tensor& input, const Tensor& target, const Tensor& weight,
              int64_t reduction, int64_t ignore_index, const Tensor& total_weight, const Tensor& grad_input) {
  const NllLossParams params = params_of(input, target, weight, ignore_index);
  check_scalar_type(kOp, "the gradient", grad_output, input.scalar_type());
  check_scalar_type(kOp, "the total weight", total_weight, input.scalar_type());
  const bool each = reduction == at::Reduction::None;
  TORCH_CHECK(grad_output.numel() == (each ? params.samples : 1) && total_weight.numel() == 1, kOp,
              ": a gradient of shape ", grad_output.sizes(), " does not match the loss");
  const Dense result = writes_dense(grad_input);
  result.tensor().zero_();
  launch(kBackward(input.scalar_type(), target.scalar_type()), threads(params.samples), reads_dense(grad_output),
         reads_dense(target), reads_dense(weight), reads(total_weight), result, params, static_cast<uint32_t>(each),
         static_cast<uint32_t>(reduction == at::Reduction::Mean), error_sink(kOp));
}

void check_images(const Tensor& input, const Tensor& target, const Tensor& weight) {
  TORCH_CHECK(input.dim() == 4 && target.sizes() == IntArrayRef({input.size(0), input.size(2), input.size(3)}), kOp,
              ": size mismatch: expected an input [N, C, H, W] and a target [N, H, W], but got ", input.sizes(),
              " and ", target.sizes());
  TORCH_CHECK(!weight.defined() || weight.numel() == input.size(1), kOp,
              ": weight tensor should be defined either for all or no classes");
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): PyTorch fixes the signatures
INGOT_IMPL(nll_loss_forward, output)
(const Tensor& self, const Tensor& target, at::OptionalTensorRef weight, int64_t reduction, int64_t ignore_index,
 const Tensor& output, const Tensor& total_weight) {
  forward(self, target, weight.getTensorRef(), reduction, ignore_index, output, total_weight);
}

INGOT_IMPL(nll_loss_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, at::OptionalTensorRef weight, int64_t reduction,
 int64_t ignore_index, const Tensor& total_weight, const Tensor& grad_input) {
  backward(grad_output, self, target, weight.getTensorRef(), reduction, ignore_index, total_weight, grad_input);
}
// NOLINTEND(performance-unnecessary-value-param)

INGOT_IMPL(nll_loss2d_forward, output)
(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight, int64_t reduction, int64_t ignore_index,
 Tensor& output, Tensor& total_weight) {
  const Tensor weights = weight.value_or(Tensor());
  check_images(self, target, weights);
  prepare_result(kOp, output, reduction == at::Reduction::None ? target.sizes() : IntArrayRef(), self.scalar_type());
  prepare_result(kOp, total_weight, {}, self.scalar_type());
  forward(self, target, weights, reduction, ignore_index, output, total_weight);
  return {output, total_weight};
}

INGOT_IMPL(nll_loss2d_forward)
(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight, int64_t reduction,
 int64_t ignore_index) {
  Tensor output = at::empty(reduction == at::Reduction::None ? target.sizes() : IntArrayRef(), self.options());
  Tensor total_weight = at::empty({}, self.options());
  return op_nll_loss2d_forward_output::impl(self, target, weight, reduction, ignore_index, output, total_weight);
}

INGOT_IMPL(nll_loss2d_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
 int64_t reduction, int64_t ignore_index, const Tensor& total_weight, Tensor& grad_input) {
  const Tensor weights = weight.value_or(Tensor());
  check_images(self, target, weights);
  prepare_result(kOp, grad_input, self.sizes(), self.scalar_type());
  backward(grad_output, self, target, weights, reduction, ignore_index, total_weight, grad_input);
  return grad_input;
}

INGOT_IMPL(nll_loss2d_backward)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
 int64_t reduction, int64_t ignore_index, const Tensor& total_weight) {
  Tensor out = at::empty(self.sizes(), self.options());
  return op_nll_loss2d_backward_grad_input::impl(grad_output, self, target, weight, reduction, ignore_index,
                                                 total_weight, out);
}

}  // namespace ingot
