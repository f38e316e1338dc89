// Layer norm and RMS norm. The latter has no mean and no bias.
#include <ATen/OpMathType.h>
#include <ATen/native/layer_norm.h>

#include <algorithm>
#include <cfloat>

#include "backend/engines/reduce/reduction.h"
#include "backend/launch/rows.h"
#include "backend/op.h"
#include "backend/tuning/profile.h"
#include "generated/ops/norm/layer_norm.h"
#include "kernels/common/real_argument.h"

namespace ingot {
namespace {

const KernelTemplate kForward("norm/layer_norm.metal", "layer_norm");
const KernelTemplate kGradInput("norm/layer_norm.metal", "layer_norm_grad_input");
const KernelTemplate kGradParameters("norm/layer_norm.metal", "layer_norm_grad_parameters");

Tensor dense_or_undefined(const std::optional<Tensor>& tensor) {
  return tensor && tensor->defined() ? tensor->contiguous() : Tensor();
}

// The checked, contiguous arguments that both directions share.
struct Layer {
  Layer(const char* op, const Tensor& given, IntArrayRef normalized_shape, const std::optional<Tensor>& given_weight,
        const std::optional<Tensor>& given_bias)
      : op(op),
        input(given.contiguous()),
        weight(dense_or_undefined(given_weight)),
        bias(dense_or_undefined(given_bias)) {
    check_dtype(op, dtype, kFloats);
    std::tie(shape.outer, shape.length) = at::native::_check_layer_norm_inputs(input, normalized_shape, weight, bias);
    TORCH_CHECK(parameter_dtype == dtype || parameter_dtype == statistics_dtype, op, ": expected parameters of dtype ",
                dtype, " but found ", parameter_dtype);
    TORCH_CHECK(!bias.defined() || bias.scalar_type() == parameter_dtype, op, ": the weight is ", parameter_dtype,
                " but the bias is ", bias.scalar_type());
  }

  RowLaunch plan(const Tensor& grad_output = {}) const {
    const int64_t width = pack_width({input, weight, bias, grad_output});
    return plan_rows(shape, shape.length % width == 0 ? width : 1);
  }

  const char* op;
  Tensor input;
  Tensor weight;
  Tensor bias;
  ScalarType dtype = input.scalar_type();
  ScalarType statistics_dtype = at::toOpMathType(dtype);
  ScalarType parameter_dtype = (weight.defined() ? weight : (bias.defined() ? bias : input)).scalar_type();
  RowShape shape{0, 0, 1};
};

// Into how many splits to cut the rows, for `columns` threads to sum each.
int64_t choose_splits(int64_t rows, int64_t columns) {
  constexpr int64_t kMaxRows = 4096;  // a longer serial sum loses accuracy
  const int64_t min_rows = current_profile().norm.min_parameter_gradient_rows;
  const int64_t to_fill = ceil_div(threads_to_fill(), std::max<int64_t>(columns, 1));
  return std::max(std::min(to_fill, ceil_div(rows, min_rows)), ceil_div(rows, kMaxRows));
}

using Triple = std::tuple<Tensor, Tensor, Tensor>;

// The output, the means if `centered`, and the inverse standard deviations.
Triple forward(const Layer& layer, IntArrayRef normalized_shape, bool centered, double eps) {
  const Tensor& input = layer.input;
  at::DimVector statistics_shape(input.sizes());
  std::fill(statistics_shape.end() - normalized_shape.size(), statistics_shape.end(), 1);
  Tensor output = at::empty(input.sizes(), input.options());
  Tensor rstd = at::empty(statistics_shape, input.options().dtype(layer.statistics_dtype));
  Tensor mean = centered ? at::empty_like(rstd) : Tensor();
  if (layer.shape.length == 0) return {output, centered ? mean.zero_() : mean, rstd.fill_(NAN)};

  const RowLaunch rows = layer.plan();
  launch(kForward(layer.dtype, layer.parameter_dtype, rows.width, centered, layer.shape.index_type()), rows.grid,
         reads(layer.input), reads(layer.weight), reads(layer.bias), writes(output), writes(mean), writes(rstd),
         rows.params, real_argument(eps));
  return {std::move(output), std::move(mean), std::move(rstd)};
}

Triple backward(const Layer& layer, const Tensor& grad_out, IntArrayRef normalized_shape, bool centered,
                const Tensor& mean, const Tensor& rstd, std::array<bool, 3> output_mask) {
  const Tensor& input = layer.input;
  const RowShape& shape = layer.shape;
  TORCH_CHECK(grad_out.sizes() == input.sizes() && grad_out.scalar_type() == layer.dtype, layer.op,
              ": the gradient must have the input's shape and dtype");
  const auto checked = [&](const Tensor& statistics) {
    TORCH_CHECK(statistics.numel() == shape.outer, layer.op, ": expected statistics of ", shape.outer,
                " rows, but got ", statistics.numel());
    return statistics.to(layer.statistics_dtype).contiguous();
  };
  const Tensor dy = grad_out.contiguous();
  const Tensor means = centered ? checked(mean) : Tensor();
  const Tensor rstds = checked(rstd);
  const RowLaunch rows = layer.plan(dy);

  Tensor grad_input;
  if (output_mask[0]) {
    grad_input = at::empty(input.sizes(), input.options());
    launch(kGradInput(layer.dtype, layer.parameter_dtype, rows.width, centered, shape.index_type()), rows.grid,
           reads(dy), reads(layer.input), reads(layer.weight), reads(means), reads(rstds), writes(grad_input),
           rows.params);
  }
  if (!output_mask[1] && !output_mask[2]) return {grad_input, Tensor(), Tensor()};

  const int64_t columns = shape.length / rows.width;
  const int64_t splits = choose_splits(shape.outer, columns);
  const auto partials_if = [&](bool wanted) {
    return wanted ? at::empty({splits, shape.length}, rstds.options()) : Tensor();
  };
  const auto total_of = [&](const Tensor& partials) {
    if (!partials.defined()) return Tensor();
    const Tensor total = at::empty(normalized_shape, partials.options());
    reduce(kSum, partials, DimSet().set(0), total.view(-1));
    return total.to(layer.parameter_dtype);
  };
  const Tensor weight_partials = partials_if(output_mask[1]);
  const Tensor bias_partials = partials_if(output_mask[2]);
  launch(kGradParameters(layer.dtype, rows.width, centered, shape.index_type()), threads({columns, splits}, {32, 4}),
         reads(dy), reads(layer.input), reads(means), reads(rstds), writes(weight_partials), writes(bias_partials),
         rows.params);
  return {grad_input, total_of(weight_partials), total_of(bias_partials)};
}

}  // namespace

INGOT_IMPL(native_layer_norm)
(const Tensor& input, IntArrayRef normalized_shape, const std::optional<Tensor>& weight,
 const std::optional<Tensor>& bias, double eps) {
  return forward(Layer("layer_norm", input, normalized_shape, weight, bias), normalized_shape, true, eps);
}

INGOT_IMPL(native_layer_norm_backward)
(const Tensor& grad_out, const Tensor& input, IntArrayRef normalized_shape, const Tensor& mean, const Tensor& rstd,
 const std::optional<Tensor>& weight, const std::optional<Tensor>& bias, std::array<bool, 3> output_mask) {
  const Layer layer("layer_norm_backward", input, normalized_shape, weight, bias);
  return backward(layer, grad_out, normalized_shape, true, mean, rstd, output_mask);
}

INGOT_IMPL(_fused_rms_norm)
(const Tensor& input, IntArrayRef normalized_shape, const std::optional<Tensor>& weight, std::optional<double> eps) {
  const Layer layer("rms_norm", input, normalized_shape, weight, {});
  const double epsilon = layer.dtype == at::kDouble ? DBL_EPSILON : FLT_EPSILON;
  auto [output, mean, rstd] = forward(layer, normalized_shape, false, eps.value_or(epsilon));
  return {std::move(output), std::move(rstd)};
}

INGOT_IMPL(_fused_rms_norm_backward)
(const Tensor& grad_out, const Tensor& input, IntArrayRef normalized_shape, const Tensor& rstd,
 const std::optional<Tensor>& weight, std::array<bool, 2> output_mask) {
  const Layer layer("rms_norm_backward", input, normalized_shape, weight, {});
  auto [grad_input, grad_weight, grad_bias] =
      backward(layer, grad_out, normalized_shape, false, {}, rstd, {output_mask[0], output_mask[1], false});
  return {std::move(grad_input), std::move(grad_weight)};
}

}  // namespace ingot
