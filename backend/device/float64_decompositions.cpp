#include "backend/device/float64_decompositions.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/zeros_like.h>

#include "backend/aten.h"
#include "backend/device/fallback.h"

namespace ingot {
namespace {

using OptionalTensor = std::optional<Tensor>;

bool is_given(const OptionalTensor& tensor) {
  return tensor.value_or(Tensor()).defined();
}

// The device's convolutions in double give contiguous results.
Tensor to_device_of(const Tensor& model, const Tensor& result) {
  return result.defined() ? result.contiguous().to(model.device()) : result;
}

Tensor convolution(const Tensor& input, const Tensor& weight, const OptionalTensor& bias, IntArrayRef stride,
                   IntArrayRef padding, IntArrayRef dilation, bool transposed, IntArrayRef output_padding,
                   int64_t groups) {
  note_fallback("aten::convolution", kWithoutFloat64);
  const OptionalTensor host_bias = bias && bias->defined() ? OptionalTensor(bias->cpu()) : std::nullopt;
  return to_device_of(input, at::convolution(input.cpu(), weight.cpu(), host_bias, stride, padding, dilation,
                                             transposed, output_padding, groups));
}

std::tuple<Tensor, Tensor, Tensor> convolution_backward(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                                        IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                                                        bool transposed, IntArrayRef output_padding, int64_t groups,
                                                        std::array<bool, 3> output_mask) {
  note_fallback("aten::convolution_backward", kWithoutFloat64);
  const auto [grad_input, grad_weight, grad_bias] =
      at::convolution_backward(grad.cpu(), input.cpu(), weight.cpu(), grad.sizes().slice(1, 1), stride, padding,
                               dilation, transposed, output_padding, groups, output_mask);
  return {to_device_of(input, grad_input), to_device_of(input, grad_weight), to_device_of(input, grad_bias)};
}

std::tuple<Tensor, Tensor> rms_norm_backward(const Tensor& grad, const Tensor& input, IntArrayRef normalized_shape,
                                             const Tensor& rstd, const OptionalTensor& weight,
                                             std::array<bool, 2> output_mask) {
  const at::DimVector shape{rstd.numel(), c10::multiply_integers(normalized_shape)};
  const Tensor scale = rstd.reshape({shape[0], 1});
  const Tensor normalized = input.reshape(shape).mul(scale);
  const Tensor dy = grad.reshape(shape);
  const Tensor weighted = is_given(weight) ? dy.mul(weight.value_or(Tensor()).flatten()) : dy;
  const Tensor projection = normalized.mul(weighted.mul(normalized).mean(1, /*keepdim=*/true));
  return {output_mask[0] ? weighted.sub(projection).mul(scale).reshape(input.sizes()).contiguous() : Tensor(),
          output_mask[1] ? dy.mul(normalized).sum(0).reshape(normalized_shape) : Tensor()};
}

Tensor plus(const Tensor& gates, const OptionalTensor& bias) {
  return is_given(bias) ? gates.add(bias.value_or(Tensor())) : gates;
}

Tensor bias_gradient(const Tensor& grad_gates, bool has_bias) {
  return has_bias ? grad_gates.sum(0) : Tensor();
}

// The workspace holds the four activated gates.
std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& cx,
                                             const OptionalTensor& input_bias, const OptionalTensor& hidden_bias) {
  const std::vector<Tensor> sums = plus(input_gates, input_bias).add(plus(hidden_gates, hidden_bias)).chunk(4, 1);
  const Tensor input = sums[0].sigmoid();
  const Tensor forget = sums[1].sigmoid();
  const Tensor candidate = sums[2].tanh();
  const Tensor output = sums[3].sigmoid();
  const Tensor cy = forget.mul(cx).addcmul(input, candidate);
  return {output.mul(cy.tanh()), cy, at::cat({input, forget, candidate, output}, 1)};
}

std::tuple<Tensor, Tensor, Tensor> lstm_cell_backward(const OptionalTensor& grad_hy, const OptionalTensor& grad_cy,
                                                      const Tensor& cx, const Tensor& cy, const Tensor& workspace,
                                                      bool has_bias) {
  const std::vector<Tensor> gates = workspace.chunk(4, 1);
  const auto& [input, forget, candidate, output] = std::tie(gates[0], gates[1], gates[2], gates[3]);
  const Tensor dh = is_given(grad_hy) ? grad_hy.value_or(Tensor()) : at::zeros_like(cy);
  const Tensor squashed = cy.tanh();
  const Tensor dc = plus(at::tanh_backward(dh.mul(output), squashed), grad_cy);
  const Tensor grad_gates =
      at::cat({at::sigmoid_backward(dc.mul(candidate), input), at::sigmoid_backward(dc.mul(cx), forget),
               at::tanh_backward(dc.mul(input), candidate), at::sigmoid_backward(dh.mul(squashed), output)},
              1);
  return {grad_gates, dc.mul(forget), bias_gradient(grad_gates, has_bias)};
}

// The workspace holds the three activated gates, the old state, and the state's term of the candidate.
std::tuple<Tensor, Tensor> gru_cell(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hx,
                                    const OptionalTensor& input_bias, const OptionalTensor& hidden_bias) {
  const std::vector<Tensor> of_input = plus(input_gates, input_bias).chunk(3, 1);
  const std::vector<Tensor> of_state = plus(hidden_gates, hidden_bias).chunk(3, 1);
  const Tensor reset = of_input[0].add(of_state[0]).sigmoid();
  const Tensor update = of_input[1].add(of_state[1]).sigmoid();
  const Tensor candidate = of_input[2].addcmul(reset, of_state[2]).tanh();
  return {candidate.lerp(hx, update), at::cat({reset, update, candidate, hx, of_state[2]}, 1)};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> gru_cell_backward(const Tensor& grad_hy, const Tensor& workspace,
                                                                     bool has_bias) {
  const std::vector<Tensor> saved = workspace.chunk(5, 1);
  const auto& [reset, update, candidate, hx, state_term] = std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
  const Tensor grad_hx = grad_hy.mul(update);
  const Tensor grad_candidate = at::tanh_backward(grad_hy.sub(grad_hx), candidate);
  const Tensor grad_update = at::sigmoid_backward(grad_hy.mul(hx.sub(candidate)), update);
  const Tensor grad_reset = at::sigmoid_backward(grad_candidate.mul(state_term), reset);
  const Tensor grad_input_gates = at::cat({grad_reset, grad_update, grad_candidate}, 1);
  const Tensor grad_hidden_gates = at::cat({grad_reset, grad_update, grad_candidate.mul(reset)}, 1);
  return {grad_input_gates, grad_hidden_gates, grad_hx, bias_gradient(grad_input_gates, has_bias),
          bias_gradient(grad_hidden_gates, has_bias)};
}

}  // namespace

std::optional<c10::KernelFunction> float64_decomposition(std::string_view op) {
  const auto kernel = [](auto* function) { return c10::KernelFunction::makeFromUnboxedRuntimeFunction(function); };
  if (op == "convolution_overrideable") return kernel(convolution);
  if (op == "convolution_backward_overrideable") return kernel(convolution_backward);
  if (op == "_fused_rms_norm_backward") return kernel(rms_norm_backward);
  if (op == "_thnn_fused_lstm_cell") return kernel(lstm_cell);
  if (op == "_thnn_fused_lstm_cell_backward_impl") return kernel(lstm_cell_backward);
  if (op == "_thnn_fused_gru_cell") return kernel(gru_cell);
  if (op == "_thnn_fused_gru_cell_backward") return kernel(gru_cell_backward);
  return std::nullopt;
}

}  // namespace ingot
