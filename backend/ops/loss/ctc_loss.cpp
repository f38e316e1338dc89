#include "generated/ops/loss/ctc_loss.h"

#include <ATen/ops/_ctc_loss_backward_native.h>
#include <ATen/ops/_ctc_loss_native.h>

#include <algorithm>
#include <limits>

#include "backend/launch/checks.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "kernels/loss/ctc_loss_params.h"

namespace ingot {
namespace {

const KernelTemplate kPaths("loss/ctc_loss.metal", "ctc_paths");
const KernelTemplate kLinks("loss/ctc_loss.metal", "ctc_links");
const KernelTemplate kGradientOfAll("loss/ctc_loss.metal", "ctc_gradient_of_all");
const KernelTemplate kGradientOfLabels("loss/ctc_loss.metal", "ctc_gradient_of_labels");

constexpr const char* kOp = "ctc_loss";

// The checked operands, as the kernels read them.
struct Batch {
  Tensor log_probs;
  Tensor targets;
  Tensor sequences;
  CtcParams params;

  std::array<int64_t, 3> path_sizes() const { return {params.batch, params.steps, params.states}; }

  void find_paths(bool reversed, const Tensor& paths, const Tensor& losses) const {
    const int64_t group_size = std::clamp<int64_t>(next_power_of_two(params.states), simd_width(),
                                                   current_properties().max_threads_per_threadgroup);
    launch(kPaths(log_probs.scalar_type(), reversed), threadgroups(params.batch, group_size), reads(log_probs),
           reads(targets), reads(sequences), writes(paths), writes(losses), params, error_sink(kOp));
  }
};

void check_operands(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
                    IntArrayRef target_lengths, int64_t blank) {
  TORCH_CHECK(log_probs.numel() > 0, kOp, ": log_probs tensor must not be empty");
  check_dtype(kOp, log_probs.scalar_type(), {at::kFloat, at::kDouble});
  TORCH_CHECK(log_probs.dim() == 3, kOp, ": expected 3-dimensional log_probs, but got ", log_probs.sizes());
  TORCH_CHECK(targets.dim() == 1 || targets.dim() == 2, kOp, ": expected 1- or 2-dimensional targets, but got ",
              targets.sizes());
  if (targets.scalar_type() != at::kInt) check_scalar_type(kOp, "the targets", targets, at::kLong);
  TORCH_CHECK(blank >= 0 && blank < log_probs.size(2), kOp, ": blank must be in label range");
  const int64_t batch = log_probs.size(1);
  TORCH_CHECK(std::ssize(input_lengths) == batch, kOp, ": input_lengths must be of size batch_size");
  TORCH_CHECK(std::ssize(target_lengths) == batch, kOp, ": target_lengths must be of size batch_size");
  TORCH_CHECK(targets.dim() == 1 || targets.size(0) == batch, kOp, ": expected targets for ", batch,
              " sequences, but got ", targets.sizes());
  const auto check_lengths = [](const char* name, IntArrayRef lengths, int64_t most) {
    for (const int64_t length : lengths) {
      TORCH_CHECK(length >= 0, kOp, ": Expected ", name, " to have value at least 0, but got value ", length);
      TORCH_CHECK(length <= most, kOp, ": Expected ", name, " to have value at most ", most, ", but got value ",
                  length);
    }
  };
  check_lengths("input_lengths", input_lengths, log_probs.size(0));
  check_lengths("target_lengths", target_lengths, targets.size(-1));
  TORCH_CHECK(targets.dim() == 2 || c10::sum_integers(target_lengths) == targets.numel(), kOp,
              ": expected as many concatenated targets as the sum of target_lengths, but got ", targets.numel());
}

Batch prepare(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths, IntArrayRef target_lengths,
              int64_t blank, bool zero_infinity) {
  check_operands(log_probs, targets, input_lengths, target_lengths, blank);
  const int64_t batch = log_probs.size(1);
  const Tensor table = at::empty({batch * int64_t{sizeof(CtcSequence)}}, at::kByte);
  auto* sequences = static_cast<CtcSequence*>(table.mutable_data_ptr());
  int64_t first_label = 0;
  for (int64_t i = 0; i < batch; ++i) {
    sequences[i] = {input_lengths[i], target_lengths[i], first_label};
    first_label += targets.dim() == 1 ? target_lengths[i] : targets.size(1);
  }
  return {.log_probs = log_probs.contiguous(),
          .targets = targets.to(at::kLong).contiguous(),
          .sequences = table.to(log_probs.device(), at::kByte, /*non_blocking=*/true),
          .params = {.steps = log_probs.size(0),
                     .batch = batch,
                     .classes = log_probs.size(2),
                     .states = (2 * std::ranges::max(target_lengths)) + 1,
                     .blank = blank,
                     .zero_infinity = zero_infinity}};
}

// These download the lengths and call the overloads below. INGOT_REUSE would refuse lengths that are on the CPU.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("_ctc_loss.Tensor", &at::native::ctc_loss_tensor);
  m.impl("_ctc_loss_backward.Tensor", &at::native::ctc_loss_backward_tensor);
}

}  // namespace

INGOT_IMPL(_ctc_loss)
(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths, IntArrayRef target_lengths, int64_t blank,
 bool zero_infinity) {
  const Batch batch = prepare(log_probs, targets, input_lengths, target_lengths, blank, zero_infinity);
  Tensor losses = at::empty({batch.params.batch}, log_probs.options());
  Tensor alpha = at::empty(batch.path_sizes(), log_probs.options()).fill_(-std::numeric_limits<double>::infinity());
  batch.find_paths(false, alpha, losses);
  return {std::move(losses), std::move(alpha)};
}

INGOT_IMPL(_ctc_loss_backward)
(const Tensor& grad, const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
 IntArrayRef target_lengths, const Tensor& neg_log_likelihood, const Tensor& log_alpha, int64_t blank,
 bool zero_infinity) {
  const Batch batch = prepare(log_probs, targets, input_lengths, target_lengths, blank, zero_infinity);
  const CtcParams& params = batch.params;
  const ScalarType dtype = log_probs.scalar_type();
  for (const Tensor* saved : {&grad, &neg_log_likelihood, &log_alpha}) {
    check_scalar_type(kOp, "the gradient and the forward pass's results", *saved, dtype);
  }
  TORCH_CHECK(grad.numel() == params.batch && neg_log_likelihood.numel() == params.batch &&
                  log_alpha.sizes() == IntArrayRef(batch.path_sizes()),
              kOp, ": the gradient and the forward pass's results do not match the inputs");

  const Tensor beta = at::empty(batch.path_sizes(), log_probs.options());
  batch.find_paths(true, beta, {});
  const Tensor links = at::empty({params.batch, params.states, 2}, log_probs.options().dtype(at::kInt));
  launch(kLinks(), threads({params.states, params.batch}), reads(batch.targets), reads(batch.sequences), writes(links),
         params);

  const Dense grad_output = reads_dense(grad);
  const Dense losses = reads_dense(neg_log_likelihood);
  const int64_t rows = params.steps * params.batch;
  Tensor grad_input = at::empty(log_probs.sizes(), log_probs.options());
  launch(kGradientOfAll(dtype), threads({params.classes, rows}), grad_output, reads(batch.log_probs),
         reads(batch.sequences), losses, writes(grad_input), params);
  launch(kGradientOfLabels(dtype), threads({params.states, rows}), grad_output, reads(batch.log_probs),
         reads(batch.targets), reads(batch.sequences), losses, reads_dense(log_alpha), reads(beta), reads(links),
         writes(grad_input), params);
  return grad_input;
}

}  // namespace ingot
