// PyTorch's own host code is not reused: which memory formats it accepts from this device differs between versions.
#include "generated/ops/norm/group_norm.h"

#include "backend/device/empty.h"
#include "backend/engines/norm/channel_norm.h"
#include "backend/op.h"
#include "kernels/common/real_argument.h"

namespace ingot {
namespace {

const KernelTemplate kForward("norm/group_norm.metal", "group_norm");
const KernelTemplate kGradInput("norm/group_norm.metal", "group_norm_grad_input");
const KernelTemplate kGradParameters("norm/group_norm.metal", "group_norm_grad_parameters");

struct Groups {
  int64_t images;
  int64_t channels;
  int64_t pixels;
  int64_t count;

  int64_t size() const { return channels / count; }

  // Returns the input as [images, channels, ...]. Callers of the native op may give any shape with as many elements.
  Tensor checked(const char* op, const Tensor& input) const {
    check_dtype(op, input.scalar_type(), kFloats);
    TORCH_CHECK(count > 0 && channels % count == 0, op, ": cannot divide ", channels, " channels into ", count,
                " groups");
    TORCH_CHECK(input.numel() == images * channels * pixels, op, ": expected ", images, " images of ", channels,
                " channels and ", pixels, " pixels, but got an input of shape ", input.sizes());
    const bool fits = input.dim() >= 2 && input.size(0) == images && input.size(1) == channels;
    return fits ? input : input.reshape({images, channels, pixels});
  }

  Merge merge(int64_t teams, int64_t channels_each, const ChannelNorm& norm) const {
    return {teams, channels_each * norm.splits(), norm.splits(), size() * pixels, count, size()};
  }
};

Tensor shaped_like(const Tensor& input, const Tensor& result) {
  return result.sizes() == input.sizes() ? result : result.view(input.sizes());
}

}  // namespace

INGOT_IMPL(native_group_norm)
(const Tensor& input, const std::optional<Tensor>& weight, const std::optional<Tensor>& bias, int64_t N, int64_t C,
 int64_t HxW, int64_t group, double eps) {
  const char* op = "group_norm";
  const Groups groups{N, C, HxW, group};
  const Tensor x = groups.checked(op, input);
  const ScalarType dtype = check_channel_vectors(op, "weight and bias", x, weight.value_or(Tensor()),
                                                 bias.value_or(Tensor()), x.scalar_type());
  Tensor mean = empty_tensor({N, group}, {}, x.options().dtype(dtype));
  Tensor rstd = empty_tensor({N, group}, {}, mean.options());
  if (x.numel() == 0) return {at::empty_like(input), mean.zero_(), rstd.fill_(NAN)};

  const ChannelNorm norm(ChannelNorm::Scope::Image, x);
  const Tensor partials = norm.moments();
  const Tensor coefficients = norm.empty_coefficients();
  const Merge merge = groups.merge(N * group, groups.size(), norm);
  launch(kForward(norm.compute_dtype(), dtype), merge.grid, reads(partials), reads_dense(weight), reads_dense(bias),
         writes(mean), writes(rstd), writes(coefficients), merge.params, real_argument(eps));
  return {shaped_like(input, norm.apply(coefficients)), std::move(mean), std::move(rstd)};
}

INGOT_IMPL(native_group_norm_backward)
(const Tensor& grad_out, const Tensor& input, const Tensor& mean, const Tensor& rstd,
 const std::optional<Tensor>& weight, int64_t N, int64_t C, int64_t HxW, int64_t group,
 std::array<bool, 3> output_mask) {
  const char* op = "group_norm_backward";
  const Groups groups{N, C, HxW, group};
  const Tensor x = groups.checked(op, input);
  TORCH_CHECK(grad_out.sizes() == input.sizes() && grad_out.scalar_type() == x.scalar_type(), op,
              ": the gradient must have the input's shape and dtype");
  TORCH_CHECK(mean.numel() == N * group && rstd.numel() == N * group, op, ": expected ", N * group,
              " means and deviations, but got ", mean.numel(), " and ", rstd.numel());
  check_dtype(op, mean.scalar_type(), kFloats);
  const ScalarType dtype = check_channel_vectors(op, "weight", x, weight.value_or(Tensor()), {}, mean.scalar_type());
  const auto vector_if = [&](bool wanted) {
    if (!wanted) return Tensor();
    const Tensor vector = empty_tensor({C}, {}, x.options().dtype(dtype));
    return x.numel() == 0 ? vector.zero_() : vector;
  };
  Tensor grad_weight = vector_if(output_mask[1]);
  Tensor grad_bias = vector_if(output_mask[2]);
  if (x.numel() == 0) return {output_mask[0] ? at::empty_like(input) : Tensor(), grad_weight, grad_bias};

  const Tensor means = mean.to(dtype).contiguous();
  const Tensor rstds = rstd.to(dtype).contiguous();
  const ChannelNorm norm(ChannelNorm::Scope::Image, x, groups.checked(op, grad_out));
  const Tensor partials = norm.gradient_totals(means, groups.size());
  if (output_mask[1] || output_mask[2]) {
    const Merge merge = groups.merge(C, N, norm);
    launch(kGradParameters(norm.compute_dtype(), dtype), merge.grid, reads(partials), reads(rstds), writes(grad_weight),
           writes(grad_bias), merge.params, static_cast<uint64_t>(N));
  }
  if (!output_mask[0]) return {Tensor(), grad_weight, grad_bias};

  const Tensor coefficients = norm.empty_coefficients();
  const Merge merge = groups.merge(N * group, groups.size(), norm);
  launch(kGradInput(norm.compute_dtype(), dtype), merge.grid, reads(partials), reads_dense(weight), reads(means),
         reads(rstds), writes(coefficients), merge.params);
  return {shaped_like(input, norm.apply(coefficients)), grad_weight, grad_bias};
}

}  // namespace ingot
