// The steps of torch.optim's optimizers with `fused=True`.
#include "generated/ops/foreach/optimizer.h"

#include <ATen/ops/_foreach_zero.h>

#include <cmath>

#include "backend/engines/foreach/multi_tensor.h"
#include "backend/op.h"
#include "kernels/foreach/optimizer_params.h"

namespace ingot {
namespace {

using at::TensorList;
using MaybeTensor = std::optional<Tensor>;

const KernelTemplate kStep("foreach/optimizer.metal", "optimizer_step");

struct LearningRate {
  // NOLINTBEGIN(google-explicit-constructor)
  LearningRate(double number) : value(number) {}
  LearningRate(const Tensor& lr) : value(lr.is_cpu() ? lr.item<double>() : 0), tensor(lr.is_cpu() ? Tensor() : lr) {}
  // NOLINTEND(google-explicit-constructor)

  double value;
  Tensor tensor;
};

// The arguments that every fused optimizer takes.
struct Step {
  const char* op;
  TensorList parameters;
  TensorList gradients;
  LearningRate lr;
  double weight_decay;
  bool maximize;
  const MaybeTensor& grad_scale;
  const MaybeTensor& found_inf;
};

Tensor one_float(const char* op, const char* name, const MaybeTensor& tensor) {
  if (!tensor || !tensor->defined()) return {};
  TORCH_CHECK(tensor->numel() == 1, op, ": ", name, " must have one element, but has ", tensor->numel());
  return tensor->scalar_type() == at::kFloat ? *tensor : tensor->to(at::kFloat);
}

template <class Params>
void run(const Step& step, const char* rule, const Params& params, c10::ArrayRef<TensorList> states,
         std::optional<TensorList> step_counts) {
  if (step.parameters.empty()) return;
  const Tensor lr = one_float(step.op, "lr", step.lr.tensor);
  const Tensor grad_scale = one_float(step.op, "grad_scale", step.grad_scale);
  const Tensor found_inf = one_float(step.op, "found_inf", step.found_inf);

  c10::SmallVector<ListOperand, kMaxTensorLists> lists{
      {step.parameters, Access::ReadWrite}, {step.gradients, grad_scale.defined() ? Access::ReadWrite : Access::Read}};
  for (const TensorList state : states) lists.push_back({state, Access::ReadWrite});
  TensorTable table(step.op, lists);
  if (step_counts) table.set_companions({*step_counts, Access::Read}, at::kFloat);

  const auto dtype = [](const ListOperand& list) { return list.tensors.front().scalar_type(); };
  for (size_t i = 0; i < lists.size(); ++i) {
    check_dtype(step.op, dtype(lists[i]), kFloats);
    TORCH_CHECK(i < 2 || dtype(lists[i]) == dtype(lists.back()), step.op, ": the states must have one dtype, but have ",
                dtype(lists[i]), " and ", dtype(lists.back()));
  }
  table.launch(kStep(rule, states.size(), dtype(lists[0]), dtype(lists[1]), dtype(lists.back())),
               StepParams{real_argument(step.lr.value), real_argument(step.weight_decay), step.maximize}, params,
               reads(lr), reads(grad_scale), reads(found_inf));
}

// `moments` are the first, the second, and the second's maximum.
void adam(const Step& step, std::array<TensorList, 3> moments, TensorList step_counts, double beta1, double beta2,
          double eps, bool amsgrad, bool decoupled) {
  const auto decay = [](double beta) { return Decay{real_argument(1 - beta), real_argument(std::log(beta))}; };
  run(step, "Adam", AdamParams{decay(beta1), decay(beta2), real_argument(eps), decoupled},
      {moments.data(), amsgrad ? 3U : 2U}, step_counts);
}

void sgd(const Step& step, TensorList buffers, double momentum, double dampening, bool nesterov, bool is_first_step) {
  const bool buffered = momentum != 0;
  // The buffers are new and unset, and stay so if the step is skipped.
  if (buffered && is_first_step && step.found_inf && !buffers.empty()) at::_foreach_zero_(buffers);
  run(step, "Sgd", SgdParams{real_argument(momentum), real_argument(1 - dampening), nesterov, is_first_step},
      {&buffers, buffered ? 1U : 0U}, std::nullopt);
}

void adagrad(const Step& step, TensorList sums, TensorList step_counts, double lr_decay, double eps) {
  run(step, "Adagrad", AdagradParams{real_argument(lr_decay), real_argument(eps)}, {&sums, 1}, step_counts);
}

}  // namespace

INGOT_IMPL(_fused_adam_)
(TensorList self, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs, TensorList max_exp_avg_sqs,
 TensorList steps, double lr, double beta1, double beta2, double weight_decay, double eps, bool amsgrad, bool maximize,
 const MaybeTensor& grad_scale, const MaybeTensor& found_inf) {
  adam({"_fused_adam_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf},
       {exp_avgs, exp_avg_sqs, max_exp_avg_sqs}, steps, beta1, beta2, eps, amsgrad, /*decoupled=*/false);
}

INGOT_IMPL(_fused_adam_, tensor_lr)
(TensorList self, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs, TensorList max_exp_avg_sqs,
 TensorList steps, const Tensor& lr, double beta1, double beta2, double weight_decay, double eps, bool amsgrad,
 bool maximize, const MaybeTensor& grad_scale, const MaybeTensor& found_inf) {
  adam({"_fused_adam_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf},
       {exp_avgs, exp_avg_sqs, max_exp_avg_sqs}, steps, beta1, beta2, eps, amsgrad, /*decoupled=*/false);
}

INGOT_IMPL(_fused_adamw_)
(TensorList self, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs, TensorList max_exp_avg_sqs,
 TensorList steps, double lr, double beta1, double beta2, double weight_decay, double eps, bool amsgrad, bool maximize,
 const MaybeTensor& grad_scale, const MaybeTensor& found_inf) {
  adam({"_fused_adamw_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf},
       {exp_avgs, exp_avg_sqs, max_exp_avg_sqs}, steps, beta1, beta2, eps, amsgrad, /*decoupled=*/true);
}

INGOT_IMPL(_fused_adamw_, tensor_lr)
(TensorList self, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs, TensorList max_exp_avg_sqs,
 TensorList steps, const Tensor& lr, double beta1, double beta2, double weight_decay, double eps, bool amsgrad,
 bool maximize, const MaybeTensor& grad_scale, const MaybeTensor& found_inf) {
  adam({"_fused_adamw_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf},
       {exp_avgs, exp_avg_sqs, max_exp_avg_sqs}, steps, beta1, beta2, eps, amsgrad, /*decoupled=*/true);
}

INGOT_IMPL(_fused_sgd_)
(TensorList self, TensorList grads, TensorList momentum_buffer_list, double weight_decay, double momentum, double lr,
 double dampening, bool nesterov, bool maximize, bool is_first_step, const MaybeTensor& grad_scale,
 const MaybeTensor& found_inf) {
  sgd({"_fused_sgd_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf}, momentum_buffer_list, momentum,
      dampening, nesterov, is_first_step);
}

INGOT_IMPL(_fused_sgd_, tensor_lr)
(TensorList self, TensorList grads, TensorList momentum_buffer_list, double weight_decay, double momentum,
 const Tensor& lr, double dampening, bool nesterov, bool maximize, bool is_first_step, const MaybeTensor& grad_scale,
 const MaybeTensor& found_inf) {
  sgd({"_fused_sgd_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf}, momentum_buffer_list, momentum,
      dampening, nesterov, is_first_step);
}

INGOT_IMPL(_fused_adagrad_)
(TensorList self, TensorList grads, TensorList sums, TensorList steps, double lr, double lr_decay, double weight_decay,
 double eps, bool maximize, const MaybeTensor& grad_scale, const MaybeTensor& found_inf) {
  adagrad({"_fused_adagrad_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf}, sums, steps, lr_decay,
          eps);
}

INGOT_IMPL(_fused_adagrad_, tensor_lr)
(TensorList self, TensorList grads, TensorList sums, TensorList steps, const Tensor& lr, double lr_decay,
 double weight_decay, double eps, bool maximize, const MaybeTensor& grad_scale, const MaybeTensor& found_inf) {
  adagrad({"_fused_adagrad_", self, grads, lr, weight_decay, maximize, grad_scale, found_inf}, sums, steps, lr_decay,
          eps);
}

}  // namespace ingot
