#include "backend/engines/rnn/sequence.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/zeros.h>

#include <numeric>

#include "backend/engines/gemm/matmul.h"
#include "backend/launch/launch.h"
#include "kernels/rnn/step_params.h"

namespace ingot {
namespace {

const KernelTemplate kStep("rnn/sequence.metal", "recurrent_step");
const KernelTemplate kStepBackward("rnn/sequence.metal", "recurrent_step_backward");

// A contiguous tensor with the values of `source`, or zeros.
Tensor state_from(const Tensor& source, IntArrayRef sizes, const at::TensorOptions& options) {
  return source.defined() ? at::empty(sizes, options).copy_(source) : at::zeros(sizes, options);
}

}  // namespace

// Calls `visit(grid, params)`. The second direction starts from the last token.
void RecurrentLayer::for_each_step(const Tensor& state, bool backwards, const auto& visit) const {
  const size_t steps = batch_sizes_.size();
  std::vector<uint64_t> starts(steps);
  std::exclusive_scan(batch_sizes_.begin(), batch_sizes_.end(), starts.begin(), uint64_t{0});
  for (size_t i = 0; i < steps; ++i) {
    const size_t first = backwards ? steps - 1 - i : i;
    const size_t second = steps - 1 - first;
    visit(
        threads({state.size(2), state.size(1), state.size(0)}),
        StepParams{.first_token = {starts[first], starts[second]},
                   .samples = {static_cast<uint32_t>(batch_sizes_[first]), static_cast<uint32_t>(batch_sizes_[second])},
                   .batch = static_cast<uint32_t>(state.size(1)),
                   .width = static_cast<uint32_t>(state.size(2)),
                   .directions = static_cast<uint32_t>(state.size(0))});
  }
}

Tensor RecurrentLayer::product(const Tensor& a, const Tensor& b, const Tensor& addend, Tensor out) const {
  if (!out.defined()) {
    at::DimVector sizes(a.sizes());
    sizes.back() = b.size(-1);
    out = at::empty(sizes, a.options());
  }
  matmul("rnn", out, a, b, addend, 1, addend.defined() ? 1 : 0, precision_);
  return out;
}

LayerResults RecurrentLayer::forward(const LayerTensors& layer, LayerWorkspace* workspace) const {
  const DeviceScope scope(layer.input);
  const at::TensorOptions options = layer.input.options();
  const ScalarType dtype = layer.input.scalar_type();
  const IntArrayRef state = layer.hidden.sizes();
  const auto new_rows = [&](int64_t blocks) {
    return at::empty({layer.input.size(0), state[0] * blocks * state[2]}, options);
  };
  const bool has_bias = layer.input_bias.defined();
  const Tensor input_gates =
      product(layer.input, layer.input_weight.flatten(0, 1).t(), has_bias ? layer.input_bias.flatten() : Tensor());
  const Tensor weight = layer.state_weight.mT();
  const Tensor bias = has_bias ? layer.state_bias.unsqueeze(1) : Tensor();
  const Tensor output = new_rows(1);
  const Tensor hiddens = state_from(layer.hidden, state, options);
  const Tensor cells =
      cell_.has_cell_state ? state_from(layer.cell, state, options.dtype(at::toOpMathType(dtype))) : Tensor();
  const LayerWorkspace kept =
      workspace != nullptr ? * workspace = {new_rows(cell_.saved), new_rows(1)} : LayerWorkspace{};

  Tensor state_gates;
  for_each_step(hiddens, /*backwards=*/false, [&](const Grid& grid, const StepParams& params) {
    state_gates = product(hiddens, weight, bias, state_gates);
    launch(kStep(cell_.name, dtype), grid, params, reads(input_gates), reads(state_gates), writes(hiddens),
           writes(cells), writes(output), writes(kept.saved), writes(kept.old_hiddens));
  });
  return {output, hiddens, cells.defined() ? cells.to(dtype) : cells};
}

LayerTensors RecurrentLayer::backward(const LayerTensors& layer, const LayerWorkspace& workspace,
                                      const LayerResults& grads, bool of_input, bool of_weights) const {
  const DeviceScope scope(layer.input);
  const at::TensorOptions options = layer.input.options();
  const ScalarType dtype = layer.input.scalar_type();
  const at::TensorOptions wide = options.dtype(at::toOpMathType(dtype));
  const IntArrayRef state = layer.hidden.sizes();
  const int64_t gates = cell_.gates * state[2];
  const Tensor grad_output = grads.output.defined() ? grads.output.contiguous() : Tensor();
  const Tensor hiddens = state_from(grads.hidden, state, wide);
  const Tensor cells = cell_.has_cell_state ? state_from(grads.cell, state, wide) : Tensor();
  const Tensor step_gates = at::empty({state[0], state[1], gates}, options);
  const Tensor input_gates = at::empty({layer.input.size(0), state[0], gates}, options);
  const Tensor distinct_gates = cell_.has_equal_gate_gradients ? Tensor() : at::empty_like(input_gates);
  // Along k, which every kind of product reads fastest.
  const Tensor weight = layer.state_weight.mT().contiguous().mT();

  Tensor through_gates;
  for_each_step(hiddens, /*backwards=*/true, [&](const Grid& grid, const StepParams& params) {
    launch(kStepBackward(cell_.name, dtype), grid, params, reads(grad_output), reads(workspace.saved),
           reads(through_gates), writes(hiddens), writes(cells), writes(step_gates), writes(input_gates),
           writes(distinct_gates));
    through_gates = product(step_gates, weight, {}, through_gates);
  });

  LayerTensors result{.hidden = hiddens.add_(through_gates).to(dtype),
                      .cell = cells.defined() ? cells.to(dtype) : cells};
  if (of_input) result.input = product(input_gates.flatten(1), layer.input_weight.flatten(0, 1));
  if (!of_weights) return result;
  const Tensor& state_gates = distinct_gates.defined() ? distinct_gates : input_gates;
  result.input_weight = product(input_gates.flatten(1).t(), layer.input).view(layer.input_weight.sizes());
  result.state_weight =
      product(state_gates.permute({1, 2, 0}), workspace.old_hiddens.view({-1, state[0], state[2]}).transpose(0, 1));
  if (layer.input_bias.defined()) {
    result.input_bias = input_gates.sum(0);
    result.state_bias = distinct_gates.defined() ? distinct_gates.sum(0) : result.input_bias.clone();
  }
  return result;
}

}  // namespace ingot
