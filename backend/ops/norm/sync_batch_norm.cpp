// The steps of nn.SyncBatchNorm, between which processes exchange statistics.
#include "generated/ops/norm/sync_batch_norm.h"

#include <ATen/OpMathType.h>

#include "backend/engines/norm/channel_norm.h"
#include "backend/launch/checks.h"
#include "backend/op.h"
#include "kernels/common/real_argument.h"

namespace ingot {
namespace {

constexpr const char* kFile = "norm/sync_batch_norm.metal";
const KernelTemplate kLocalStatistics(kFile, "local_statistics");
const KernelTemplate kGatherStatistics(kFile, "gather_statistics");
const KernelTemplate kForwardCoefficients(kFile, "forward_coefficients");
const KernelTemplate kLocalGradientTotals(kFile, "local_gradient_totals");
const KernelTemplate kBackwardCoefficients(kFile, "backward_coefficients");

using Optional = std::optional<Tensor>;

// Checks, and makes, tensors with a value for each of the input's channels.
struct Channels {
  Channels(const char* op, const Tensor& input) : op(op), input(input), dtype(at::toOpMathType(input.scalar_type())) {
    check_dtype(op, input.scalar_type(), kFloats);
    TORCH_CHECK(input.dim() >= 2, op, ": expected an input of at least 2 dimensions, but got ", input.sizes());
  }

  int64_t count() const { return input.size(1); }
  Tensor empty(ScalarType type) const { return at::empty({count()}, input.options().dtype(type)); }

  ScalarType dtype_of(const char* names, const Optional& first, const Optional& second = {}) const {
    return check_channel_vectors(op, names, input, first.value_or(Tensor()), second.value_or(Tensor()), dtype);
  }
  Dense statistic(const Tensor& vector) const {
    TORCH_CHECK(vector.numel() == count(), op, ": expected statistics of ", count(), " channels, but got ",
                vector.sizes());
    return reads_dense(vector.to(dtype));
  }
  void check_gradient(const Tensor& grad) const {
    TORCH_CHECK(grad.sizes() == input.sizes() && grad.scalar_type() == input.scalar_type(), op,
                ": the gradient must have the input's shape and dtype");
  }
  ChannelNorm norm(const Tensor& grad = {}) const {
    TORCH_CHECK(input.numel() > 0, op, ": input tensor must have at least one element, but got ", input.sizes());
    return {ChannelNorm::Scope::Batch, input, grad};
  }
  Merge merge(const ChannelNorm& norm) const {
    return {count(), norm.splits(), norm.splits(), input.numel() / count()};
  }

  const char* op;
  Tensor input;
  ScalarType dtype;  // to compute in
};

}  // namespace

INGOT_IMPL(batch_norm_stats)(const Tensor& input, double eps) {
  const Channels channels("batch_norm_stats", input);
  const ChannelNorm norm = channels.norm();
  const Tensor partials = norm.moments();
  const Merge merge = channels.merge(norm);
  Tensor mean = channels.empty(channels.dtype);
  Tensor rstd = channels.empty(channels.dtype);
  launch(kLocalStatistics(channels.dtype), merge.grid, reads(partials), writes(mean), writes(rstd), merge.params,
         real_argument(eps));
  return {std::move(mean), std::move(rstd)};
}

INGOT_IMPL(batch_norm_gather_stats_with_counts)
(const Tensor& input, const Tensor& mean, const Tensor& invstd, const Optional& running_mean,
 const Optional& running_var, double momentum, double eps, const Tensor& counts) {
  const Channels channels("batch_norm_gather_stats", input);
  const ScalarType dtype = channels.dtype;
  const ScalarType running_dtype = channels.dtype_of("running_mean and running_var", running_mean, running_var);
  TORCH_CHECK(mean.sizes() == IntArrayRef({counts.numel(), channels.count()}) && invstd.sizes() == mean.sizes(),
              channels.op, ": expected mean and invstd of shape [", counts.numel(), ", ", channels.count(),
              "], but got ", mean.sizes(), " and ", invstd.sizes());
  Tensor total_mean = channels.empty(dtype);
  Tensor total_rstd = channels.empty(dtype);
  launch(kGatherStatistics(dtype, running_dtype), threads(channels.count()), reads_dense(mean.to(dtype)),
         reads_dense(invstd.to(dtype)), reads_dense(counts.to(dtype)), updates_dense(running_mean.value_or(Tensor())),
         updates_dense(running_var.value_or(Tensor())), writes(total_mean), writes(total_rstd), counts.numel(),
         real_argument(momentum), real_argument(eps));
  return {std::move(total_mean), std::move(total_rstd)};
}

INGOT_IMPL(batch_norm_gather_stats)
(const Tensor& input, const Tensor& mean, const Tensor& invstd, const Optional& running_mean,
 const Optional& running_var, double momentum, double eps, int64_t count) {
  const Tensor counts = at::empty({mean.size(0)}, mean.options().dtype(at::toOpMathType(input.scalar_type())));
  return op_batch_norm_gather_stats_with_counts_::impl(input, mean, invstd, running_mean, running_var, momentum, eps,
                                                       counts.fill_(count));
}

INGOT_IMPL(batch_norm_elemt)
(const Tensor& input, const Optional& weight, const Optional& bias, const Tensor& mean, const Tensor& invstd,
 double /*eps*/) {
  const Channels channels("batch_norm_elemt", input);
  if (input.numel() == 0) return at::empty_like(input);
  const ChannelNorm norm = channels.norm();
  const Tensor coefficients = norm.empty_coefficients();
  launch(kForwardCoefficients(channels.dtype, channels.dtype_of("weight and bias", weight, bias)),
         threads(channels.count()), reads_dense(weight), reads_dense(bias), channels.statistic(mean),
         channels.statistic(invstd), writes(coefficients));
  return norm.apply(coefficients);
}

INGOT_IMPL(batch_norm_elemt, out)
(const Tensor& input, const Optional& weight, const Optional& bias, const Tensor& mean, const Tensor& invstd,
 double eps, Tensor& out) {
  const Tensor result = op_batch_norm_elemt_::impl(input, weight, bias, mean, invstd, eps);
  return prepare_result("batch_norm_elemt", out, input.sizes(), input.scalar_type()).copy_(result);
}

INGOT_IMPL(batch_norm_backward_reduce)
(const Tensor& grad_out, const Tensor& input, const Tensor& mean, const Tensor& invstd, const Optional& weight,
 bool input_g, bool weight_g, bool bias_g) {
  const Channels channels("batch_norm_backward_reduce", input);
  channels.check_gradient(grad_out);
  const ScalarType parameter_dtype = channels.dtype_of("weight", weight);
  const ChannelNorm norm = channels.norm(grad_out);
  const Tensor partials = norm.gradient_totals(channels.statistic(mean).tensor(), 1);
  const Merge merge = channels.merge(norm);
  Tensor plain = input_g ? channels.empty(channels.dtype) : Tensor();
  Tensor centered = input_g ? channels.empty(channels.dtype) : Tensor();
  Tensor grad_weight = weight_g ? channels.empty(parameter_dtype) : Tensor();
  Tensor grad_bias = bias_g ? channels.empty(parameter_dtype) : Tensor();
  launch(kLocalGradientTotals(channels.dtype, parameter_dtype), merge.grid, reads(partials), channels.statistic(invstd),
         writes(plain), writes(centered), writes(grad_weight), writes(grad_bias), merge.params);
  return {std::move(plain), std::move(centered), std::move(grad_weight), std::move(grad_bias)};
}

INGOT_IMPL(batch_norm_backward_elemt)
(const Tensor& grad_out, const Tensor& input, const Tensor& mean, const Tensor& invstd, const Optional& weight,
 const Tensor& sum_dy, const Tensor& sum_dy_xmu, const Tensor& count) {
  const Channels channels("batch_norm_backward_elemt", input);
  channels.check_gradient(grad_out);
  check_scalar_type(channels.op, "the counts", count, at::kInt);
  if (input.numel() == 0) return at::empty_like(input);
  const ChannelNorm norm = channels.norm(grad_out);
  const Tensor coefficients = norm.empty_coefficients();
  launch(kBackwardCoefficients(channels.dtype, channels.dtype_of("weight", weight)), threads(channels.count()),
         reads_dense(weight), channels.statistic(mean), channels.statistic(invstd), channels.statistic(sum_dy),
         channels.statistic(sum_dy_xmu), reads_dense(count), writes(coefficients), count.numel());
  return norm.apply(coefficients);
}

}  // namespace ingot
