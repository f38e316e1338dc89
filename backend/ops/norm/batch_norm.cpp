// Instance norm comes here too, as a batch of one image.
#include "generated/ops/norm/batch_norm.h"

#include <ATen/OpMathType.h>

#include "backend/device/empty.h"
#include "backend/engines/norm/channel_norm.h"
#include "backend/op.h"
#include "kernels/common/real_argument.h"

namespace ingot {
namespace {

const KernelTemplate kForward("norm/batch_norm.metal", "batch_norm");
const KernelTemplate kBackward("norm/batch_norm.metal", "batch_norm_backward");

using Optional = std::optional<Tensor>;
using Triple = std::tuple<Tensor, Tensor, Tensor>;

// Returns the dtype to compute in.
ScalarType check_input(const char* op, const Tensor& input) {
  check_dtype(op, input.scalar_type(), kFloats);
  TORCH_CHECK(input.dim() >= 2, op, ": expected an input of at least 2 dimensions, but got ", input.sizes());
  return at::toOpMathType(input.scalar_type());
}

Tensor channel_vector(const Tensor& input, ScalarType dtype) {
  return empty_tensor({input.size(1)}, {}, input.options().dtype(dtype));
}

// The output, the means and the inverse standard deviations. As on CUDA, evaluation gives the last two as well.
// Without an output, variances take the place of the deviations.
Triple forward(const Tensor& input, const Optional& weight, const Optional& bias, const Optional& running_mean,
               const Optional& running_var, bool training, double momentum, double eps, bool wants_output = true) {
  const char* op = "batch_norm";
  const ScalarType dtype = check_input(op, input);
  const Tensor old_mean = running_mean.value_or(Tensor());
  const Tensor old_var = running_var.value_or(Tensor());
  const ScalarType parameter_dtype =
      check_channel_vectors(op, "weight and bias", input, weight.value_or(Tensor()), bias.value_or(Tensor()), dtype);
  const ScalarType running_dtype =
      check_channel_vectors(op, "running_mean and running_var", input, old_mean, old_var, dtype);
  TORCH_CHECK_VALUE(old_mean.defined() == old_var.defined(), op,
                    ": running_mean and running_var must either both be None or neither be None");
  TORCH_CHECK(training || old_mean.defined(), op, ": running_mean and running_var must be defined in evaluation mode");

  Tensor mean = channel_vector(input, dtype);
  Tensor rstd = channel_vector(input, dtype);
  if (input.numel() == 0) {
    TORCH_CHECK(!training, op, ": input tensor must have at least one element, but got input_sizes = ", input.sizes());
    return {at::empty_like(input), mean.copy_(old_mean.flatten()), rstd.copy_(old_var.flatten()).add_(eps).rsqrt_()};
  }

  const ChannelNorm norm(ChannelNorm::Scope::Batch, input);
  const Tensor partials = training ? norm.moments() : Tensor();
  const Tensor coefficients = wants_output ? norm.empty_coefficients() : Tensor();
  const int64_t splits = training ? norm.splits() : 0;
  const Merge merge(input.size(1), splits, splits, input.numel() / input.size(1));
  const Access access = training ? Access::ReadWrite : Access::Read;
  launch(kForward(dtype, parameter_dtype, running_dtype), merge.grid, reads(partials), reads_dense(weight),
         reads_dense(bias), Dense(old_mean, access), Dense(old_var, access), writes(mean), writes(rstd),
         writes(coefficients), merge.params, real_argument(momentum), real_argument(eps));
  return {wants_output ? norm.apply(coefficients) : Tensor(), std::move(mean), std::move(rstd)};
}

// `rstd_or_variance` is the saved inverse standard deviation in training, and else the running variance.
Triple backward(const Tensor& grad_out, const Tensor& input, const Tensor& weight, const Tensor& mean,
                const Tensor& rstd_or_variance, bool training, double eps, std::array<bool, 3> wanted) {
  const char* op = "batch_norm_backward";
  const ScalarType dtype = check_input(op, input);
  TORCH_CHECK(grad_out.sizes() == input.sizes() && grad_out.scalar_type() == input.scalar_type(), op,
              ": the gradient must have the input's shape and dtype");
  TORCH_CHECK(mean.defined() && rstd_or_variance.defined(), op, ": needs the ", training ? "saved" : "running",
              " statistics");
  const ScalarType parameter_dtype = check_channel_vectors(op, "weight", input, weight, {}, dtype);
  const ScalarType statistics_dtype = check_channel_vectors(op, "statistics", input, mean, rstd_or_variance, dtype);

  Tensor grad_weight = wanted[1] ? channel_vector(input, parameter_dtype) : Tensor();
  Tensor grad_bias = wanted[2] ? channel_vector(input, parameter_dtype) : Tensor();
  if (input.numel() == 0) {
    return {wanted[0] ? at::empty_like(input) : Tensor(), wanted[1] ? grad_weight.zero_() : Tensor(),
            wanted[2] ? grad_bias.zero_() : Tensor()};
  }

  const ChannelNorm norm(ChannelNorm::Scope::Batch, input, grad_out);
  const Tensor means = mean.contiguous();
  const Tensor partials = training || wanted[1] || wanted[2] ? norm.gradient_totals(means, 1) : Tensor();
  const Tensor coefficients = norm.empty_coefficients();
  const int64_t splits = partials.defined() ? norm.splits() : 0;
  const Merge merge(input.size(1), splits, splits, input.numel() / input.size(1));
  launch(kBackward(dtype, parameter_dtype, statistics_dtype, training), merge.grid, reads(partials),
         reads_dense(weight), reads(means), reads_dense(rstd_or_variance), writes(grad_weight), writes(grad_bias),
         writes(coefficients), merge.params, real_argument(eps));
  Tensor grad_input;
  if (wanted[0]) grad_input = training ? norm.apply(coefficients) : norm.apply_to_gradient_alone(coefficients);
  return {std::move(grad_input), std::move(grad_weight), std::move(grad_bias)};
}

std::tuple<Tensor&, Tensor&, Tensor&> copy_out(const Triple& results, Tensor& out, Tensor& mean, Tensor& rstd) {
  const auto copy = [](const Tensor& result, Tensor& target) -> Tensor& {
    TORCH_CHECK(target.is_floating_point(), "batch_norm: expected out tensors of a floating dtype, but got ",
                target.scalar_type());
    at::native::resize_output(target, result.sizes());
    return target.copy_(result);
  };
  return {copy(std::get<0>(results), out), copy(std::get<1>(results), mean), copy(std::get<2>(results), rstd)};
}

}  // namespace

INGOT_IMPL(native_batch_norm)
(const Tensor& input, const Optional& weight, const Optional& bias, const Optional& running_mean,
 const Optional& running_var, bool training, double momentum, double eps) {
  return forward(input, weight, bias, running_mean, running_var, training, momentum, eps);
}

INGOT_IMPL(native_batch_norm, out)
(const Tensor& input, const Optional& weight, const Optional& bias, const Optional& running_mean,
 const Optional& running_var, bool training, double momentum, double eps, Tensor& out, Tensor& save_mean,
 Tensor& save_invstd) {
  return copy_out(forward(input, weight, bias, running_mean, running_var, training, momentum, eps), out, save_mean,
                  save_invstd);
}

INGOT_IMPL(_native_batch_norm_legit)
(const Tensor& input, const Optional& weight, const Optional& bias, Tensor& running_mean, Tensor& running_var,
 bool training, double momentum, double eps) {
  return forward(input, weight, bias, running_mean, running_var, training, momentum, eps);
}

INGOT_IMPL(_native_batch_norm_legit, out)
(const Tensor& input, const Optional& weight, const Optional& bias, Tensor& running_mean, Tensor& running_var,
 bool training, double momentum, double eps, Tensor& out, Tensor& save_mean, Tensor& save_invstd) {
  return op_native_batch_norm_out::impl(input, weight, bias, running_mean, running_var, training, momentum, eps, out,
                                        save_mean, save_invstd);
}

INGOT_IMPL(_native_batch_norm_legit, no_stats)
(const Tensor& input, const Optional& weight, const Optional& bias, bool training, double momentum, double eps) {
  return forward(input, weight, bias, {}, {}, training, momentum, eps);
}

INGOT_IMPL(_native_batch_norm_legit, no_stats_out)
(const Tensor& input, const Optional& weight, const Optional& bias, bool training, double momentum, double eps,
 Tensor& out, Tensor& save_mean, Tensor& save_invstd) {
  return copy_out(forward(input, weight, bias, {}, {}, training, momentum, eps), out, save_mean, save_invstd);
}

// The last result is cuDNN's workspace, which is empty here.
INGOT_IMPL(_batch_norm_with_update)
(const Tensor& input, const Optional& weight, const Optional& bias, Tensor& running_mean, Tensor& running_var,
 double momentum, double eps) {
  return std::tuple_cat(forward(input, weight, bias, running_mean, running_var, true, momentum, eps),
                        std::tuple(empty_tensor({0}, {}, input.options().dtype(at::kByte))));
}

INGOT_IMPL(_batch_norm_with_update, out)
(const Tensor& input, const Optional& weight, const Optional& bias, Tensor& running_mean, Tensor& running_var,
 double momentum, double eps, Tensor& out, Tensor& save_mean, Tensor& save_invstd, Tensor& reserve) {
  copy_out(forward(input, weight, bias, running_mean, running_var, true, momentum, eps), out, save_mean, save_invstd);
  return {out, save_mean, save_invstd, reserve};
}

INGOT_IMPL(batch_norm_update_stats)
(const Tensor& input, const Optional& running_mean, const Optional& running_var, double momentum) {
  auto [output, mean, variance] = forward(input, {}, {}, running_mean, running_var, true, momentum, 0, false);
  return {std::move(mean), std::move(variance)};
}

INGOT_IMPL(native_batch_norm_backward)
(const Tensor& grad_out, const Tensor& input, const Optional& weight, const Optional& running_mean,
 const Optional& running_var, const Optional& save_mean, const Optional& save_invstd, bool train, double eps,
 std::array<bool, 3> output_mask) {
  return backward(grad_out, input, weight.value_or(Tensor()), (train ? save_mean : running_mean).value_or(Tensor()),
                  (train ? save_invstd : running_var).value_or(Tensor()), train, eps, output_mask);
}

INGOT_IMPL(batch_norm_backward)
(const Tensor& grad_out, const Tensor& input, const Tensor& weight, const Optional& running_mean,
 const Optional& running_var, const Optional& save_mean, const Optional& save_var, bool update, double eps,
 std::array<bool, 3> output_mask, const Tensor& /*reserve*/) {
  return op_native_batch_norm_backward_::impl(grad_out, input, weight, running_mean, running_var, save_mean, save_var,
                                              update, eps, output_mask);
}

}  // namespace ingot
