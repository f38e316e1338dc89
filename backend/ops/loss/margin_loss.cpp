// multi_margin_loss and multilabel_margin_loss.
#include "generated/ops/loss/margin_loss.h"

#include <ATen/native/LossMulti.h>

#include "backend/launch/teams.h"
#include "backend/op.h"
#include "backend/ops/loss/loss.h"
#include "backend/tuning/flops.h"
#include "kernels/loss/margin_loss_params.h"

namespace ingot {
namespace {

const KernelTemplate kSingle("loss/margin_loss.metal", "multi_margin");
const KernelTemplate kSingleBackward("loss/margin_loss.metal", "multi_margin_backward");
const KernelTemplate kMultiple("loss/margin_loss.metal", "multilabel_margin");
const KernelTemplate kMultipleBackward("loss/margin_loss.metal", "multilabel_margin_backward");

constexpr const char* kSingleOp = "multi_margin_loss";
constexpr const char* kMultipleOp = "multilabel_margin_loss";

using Optional = std::optional<Tensor>;

struct Scores {
  int64_t samples = 0;
  int64_t classes = 0;

  // A team takes a sample, and spends `work` accesses on each class.
  MarginLossParams params(int64_t work = 1) const {
    const int64_t team_size = std::min<int64_t>(choose_team_size(samples, classes * work), next_power_of_two(classes));
    return {.samples = samples, .classes = classes, .team_size = static_cast<uint32_t>(team_size)};
  }
};

void check_dtypes(const char* op, const Tensor& self, const Tensor& target) {
  check_dtype(op, self.scalar_type(), kFloats);
  check_scalar_type(op, "the target", target, at::kLong);
}

MarginLossParams single_params(const Tensor& self, const Tensor& target, const Scalar& p, const Scalar& margin,
                               const Optional& weight) {
  TORCH_CHECK(p.equal(1) || p.equal(2), kSingleOp, ": only p == 1 and p == 2 supported");
  Scores scores;
  at::native::multi_margin_loss_shape_check(scores.samples, scores.classes, self.dim(), self, target, weight);
  check_dtypes(kSingleOp, self, target);
  check_scalar_type(kSingleOp, "the weight", weight.value_or(Tensor()), self.scalar_type());
  MarginLossParams params = scores.params();
  params.margin = real_argument(margin.toDouble());
  params.squared = p.equal(2) ? 1 : 0;
  return params;
}

MarginLossParams multiple_params(const Tensor& self, const Tensor& target) {
  Scores scores;
  at::native::multilabel_margin_loss_shape_check(scores.samples, scores.classes, self.dim(), self, target);
  check_dtypes(kMultipleOp, self, target);
  return scores.params(scores.classes);
}

void add_gradient(const char* op, MarginLossParams& params, const Tensor& grad_output, const Tensor& self,
                  int64_t reduction) {
  const bool each = reduction == at::Reduction::None;
  check_scalar_type(op, "the gradient", grad_output, self.scalar_type());
  TORCH_CHECK(grad_output.numel() == (each ? params.samples : 1), op, ": a gradient of shape ", grad_output.sizes(),
              " does not match the loss");
  params.grad_stride = each ? 1 : 0;
  params.divisor = params.classes * (reduction == at::Reduction::Mean ? params.samples : 1);
}

Grid grid_of(const MarginLossParams& params) {
  return team_grid(params.samples, params.team_size);
}

// Any of a sample's classes may be a target, and each target is compared with every class.
Grid multilabel_grid_of(const MarginLossParams& params) {
  return grid_of(params).with_flops(multiply_add_flops(at::kFloat, {params.samples, params.classes, params.classes}));
}

}  // namespace

INGOT_IMPL(multi_margin_loss, out)
(const Tensor& self, const Tensor& target, const Scalar& p, const Scalar& margin, const Optional& weight,
 int64_t reduction, Tensor& out) {
  const MarginLossParams params = single_params(self, target, p, margin, weight);
  return reduce_losses(kSingleOp, target.sizes(), self.scalar_type(), reduction, out, [&](const Tensor& losses) {
    launch(kSingle(self.scalar_type()), grid_of(params), reads_dense(self), reads_dense(target), reads_dense(weight),
           writes_dense(losses), params, error_sink(kSingleOp));
  });
}

INGOT_IMPL(multi_margin_loss)
(const Tensor& self, const Tensor& target, const Scalar& p, const Scalar& margin, const Optional& weight,
 int64_t reduction) {
  Tensor out = at::empty({0}, self.options());
  return op_multi_margin_loss_out::impl(self, target, p, margin, weight, reduction, out);
}

INGOT_IMPL(multi_margin_loss_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, const Scalar& p, const Scalar& margin,
 const Optional& weight, int64_t reduction, Tensor& grad_input) {
  MarginLossParams params = single_params(self, target, p, margin, weight);
  add_gradient(kSingleOp, params, grad_output, self, reduction);
  prepare_result(kSingleOp, grad_input, self.sizes(), self.scalar_type());
  launch(kSingleBackward(self.scalar_type()), grid_of(params), reads_dense(grad_output), reads_dense(self),
         reads_dense(target), reads_dense(weight), writes_dense(grad_input), params, error_sink(kSingleOp));
  return grad_input;
}

INGOT_IMPL(multi_margin_loss_backward)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, const Scalar& p, const Scalar& margin,
 const Optional& weight, int64_t reduction) {
  Tensor out = at::empty({0}, self.options());
  return op_multi_margin_loss_backward_grad_input::impl(grad_output, self, target, p, margin, weight, reduction, out);
}

INGOT_IMPL(multilabel_margin_loss_forward, output)
(const Tensor& self, const Tensor& target, int64_t reduction, Tensor& output, Tensor& is_target) {
  const MarginLossParams params = multiple_params(self, target);
  prepare_result(kMultipleOp, is_target, target.sizes(), self.scalar_type());
  const IntArrayRef sizes = self.sizes().slice(0, self.dim() == 2 ? 1 : 0);
  reduce_losses(kMultipleOp, sizes, self.scalar_type(), reduction, output, [&](const Tensor& losses) {
    launch(kMultiple(self.scalar_type()), multilabel_grid_of(params), reads_dense(self), reads_dense(target),
           writes_dense(losses), writes_dense(is_target), params, error_sink(kMultipleOp));
  });
  return {output, is_target};
}

INGOT_IMPL(multilabel_margin_loss_forward)(const Tensor& self, const Tensor& target, int64_t reduction) {
  Tensor output = at::empty({0}, self.options());
  Tensor is_target = at::empty({0}, self.options());
  return op_multilabel_margin_loss_forward_output::impl(self, target, reduction, output, is_target);
}

INGOT_IMPL(multilabel_margin_loss_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, int64_t reduction, const Tensor& is_target,
 Tensor& grad_input) {
  MarginLossParams params = multiple_params(self, target);
  add_gradient(kMultipleOp, params, grad_output, self, reduction);
  check_scalar_type(kMultipleOp, "is_target", is_target, self.scalar_type());
  TORCH_CHECK(is_target.sizes() == target.sizes(), kMultipleOp, ": inconsistent is_target size: ", is_target.sizes(),
              " for a target of size: ", target.sizes());
  prepare_result(kMultipleOp, grad_input, self.sizes(), self.scalar_type());
  launch(kMultipleBackward(self.scalar_type()), multilabel_grid_of(params), reads_dense(grad_output), reads_dense(self),
         reads_dense(target), reads_dense(is_target), writes_dense(grad_input), params, error_sink(kMultipleOp));
  return grad_input;
}

INGOT_IMPL(multilabel_margin_loss_backward)
(const Tensor& grad_output, const Tensor& self, const Tensor& target, int64_t reduction, const Tensor& is_target) {
  Tensor out = at::empty({0}, self.options());
  return op_multilabel_margin_loss_backward_grad_input::impl(grad_output, self, target, reduction, is_target, out);
}

}  // namespace ingot
