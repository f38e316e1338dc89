// nn.LSTM, nn.GRU and nn.RNN, a layer at a time. Whatever this does not take, such as projections, short sequences,
// transforms and bad arguments, goes to PyTorch's own loop over cells.
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/gru_native.h>
#include <ATen/ops/lstm_native.h>
#include <ATen/ops/rnn_relu_native.h>
#include <ATen/ops/rnn_tanh_native.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include "backend/engines/rnn/sequence.h"
#include "backend/op.h"

namespace ingot {
namespace {

using at::TensorList;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Fewer do not repay the copy of the weights.
constexpr int64_t kMinSteps = 4;
// Widths are padded to this many elements, so that the products' lines are aligned.
constexpr int64_t kWidthUnit = 8;

constexpr std::array kCells{&kLstmCell, &kGruCell, &kTanhCell, &kReluCell};

struct Options {
  bool has_biases;
  int64_t layers;
  double dropout;
  bool train, bidirectional;

  int64_t directions() const { return bidirectional ? 2 : 1; }
  int64_t weights_in_direction() const { return has_biases ? 4 : 2; }
};

// The output and the states. `layout` is `batch_first`, or else a packed input's batch sizes.
template <class Layout>
variable_list by_cells(const Cell& cell, const Tensor& input, const Layout& layout, TensorList states,
                       TensorList params, const Options& o) {
  const auto call = [&](const auto& function, const auto& state) {
    const auto as_list = [](const auto&... tensors) { return variable_list{tensors...}; };
    if constexpr (std::is_same_v<Layout, bool>) {
      return std::apply(
          as_list, function(input, state, params, o.has_biases, o.layers, o.dropout, o.train, o.bidirectional, layout));
    } else {
      return std::apply(
          as_list, function(input, layout, state, params, o.has_biases, o.layers, o.dropout, o.train, o.bidirectional));
    }
  };
  if (&cell == &kLstmCell) return call([](const auto&... all) { return at::native::lstm(all...); }, states);
  if (&cell == &kGruCell) return call([](const auto&... all) { return at::native::gru(all...); }, states[0]);
  if (&cell == &kTanhCell) return call([](const auto&... all) { return at::native::rnn_tanh(all...); }, states[0]);
  return call([](const auto&... all) { return at::native::rnn_relu(all...); }, states[0]);
}

variable_list as_list(const LayerTensors& t) {
  return {t.input, t.input_weight, t.state_weight, t.input_bias, t.state_bias, t.hidden, t.cell};
}

LayerTensors as_layer(TensorList t) {
  return {t[0], t[1], t[2], t[3], t[4], t[5], t[6]};
}

// For higher derivatives: runs the layer again by cells, and differentiates that.
LayerTensors differentiable_backward(const Cell& cell, IntArrayRef batch_sizes, const LayerTensors& layer,
                                     const variable_list& grads) {
  const Options options{layer.input_bias.defined(), 1, 0, false, layer.hidden.size(0) == 2};
  variable_list all = as_list(layer);
  variable_list params;
  for (int64_t direction = 0; direction < options.directions(); ++direction) {
    for (int64_t i = 0; i < options.weights_in_direction(); ++i) params.push_back(all[1 + i][direction]);
  }
  const variable_list results = by_cells(cell, layer.input, at::tensor(batch_sizes),
                                         TensorList(all).slice(5, cell.has_cell_state ? 2 : 1), params, options);
  const auto is_wanted = [](const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); };
  variable_list wanted;
  std::ranges::copy_if(all, std::back_inserter(wanted), is_wanted);
  const variable_list found = torch::autograd::grad(results, wanted, grads, true, /*create_graph=*/true);
  auto next = found.begin();
  for (Tensor& tensor : all) tensor = is_wanted(tensor) ? *next++ : Tensor();
  return as_layer(all);
}

class LayerFunction : public torch::autograd::Function<LayerFunction> {
 public:
  // `given` is the layer's tensors that are defined, and `layer` all of them.
  static variable_list forward(AutogradContext* context, TensorList /*given*/, const LayerTensors& layer,
                               const Cell* cell, IntArrayRef batch_sizes, bool trains) {
    LayerWorkspace workspace;
    const Precision precision = recurrent_precision(layer.input.scalar_type());
    const auto [output, hidden, cell_state] =
        RecurrentLayer(*cell, batch_sizes, precision).forward(layer, trains ? &workspace : nullptr);
    variable_list saved = as_list(layer);
    saved.insert(saved.end(), {workspace.saved, workspace.old_hiddens});
    context->save_for_backward(saved);
    context->saved_data["cell"] = std::ranges::find(kCells, cell) - kCells.begin();
    context->saved_data["batch_sizes"] = batch_sizes;
    return cell->has_cell_state ? variable_list{output, hidden, cell_state} : variable_list{output, hidden};
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    const LayerTensors layer = as_layer(saved);
    const Cell& cell = *kCells.at(context->saved_data["cell"].toInt());
    const std::vector<int64_t> batch_sizes = context->saved_data["batch_sizes"].toIntVector();
    LayerTensors found;
    if (at::GradMode::is_enabled() || at::areAnyTensorSubclassLike(grads)) {
      const at::AutoGradMode recording(true);
      found = differentiable_backward(cell, batch_sizes, layer, grads);
    } else {
      bool of_weights = false;
      for (size_t i = 1; i <= (layer.input_bias.defined() ? 4 : 2); ++i) of_weights |= context->needs_input_grad(i);
      found =
          RecurrentLayer(cell, batch_sizes, recurrent_precision(layer.input.scalar_type()))
              .backward(layer, {saved[7], saved[8]}, {grads[0], grads[1], cell.has_cell_state ? grads[2] : Tensor()},
                        context->needs_input_grad(0), of_weights);
    }
    const variable_list all = as_list(found);
    variable_list result;
    for (size_t i = 0; i < all.size(); ++i) {
      if (saved[i].defined()) result.push_back(all[i]);
    }
    result.resize(result.size() + 4);  // for the other arguments of `forward`
    return result;
  }
};

// Pads the last axis with zeros, or each of the `blocks` equal parts of another. Padded units stay zero at every step.
Tensor padded(const Tensor& tensor, int64_t axis = -1, int64_t blocks = 1) {
  const int64_t padding = -(tensor.size(axis) / blocks) & (kWidthUnit - 1);
  if (padding == 0) return tensor;
  axis = at::maybe_wrap_dim(axis, tensor.dim());
  at::DimVector amounts(2 * (tensor.dim() - axis), 0);
  amounts.back() = padding;
  return at::constant_pad_nd(tensor.unflatten(axis, {blocks, -1}), amounts).flatten(axis, axis + 1);
}

Tensor unpadded(const Tensor& tensor, int64_t width, int64_t blocks = 1) {
  if (tensor.size(-1) == width * blocks) return tensor;
  return tensor.unflatten(-1, {blocks, -1}).narrow(-1, 0, width).contiguous().flatten(-2);
}

class Network {
 public:
  Network(const Cell& cell, TensorList states, TensorList params, const Options& options)
      : cell_(cell), states_(states), params_(params), options_(options) {}

  // Whether this runs it, on an input of so many features.
  bool takes(const Tensor& input, int64_t steps, int64_t batch) const {
    const size_t count = options_.layers * options_.directions() * options_.weights_in_direction();
    if (steps < kMinSteps || options_.layers < 1 || params_.size() != count ||
        states_.size() != (cell_.has_cell_state ? 2 : 1) || !fits(input, input, input.sizes()) ||
        !kFloats.contains(input.scalar_type()) || !states_[0].defined() || states_[0].dim() != 3) {
      return false;
    }
    if (input.scalar_type() == at::kDouble && !device(input.device().index()).has(format::Feature::Float64))
      return false;
    const int64_t width = states_[0].size(2);
    bool all_fit = std::ranges::all_of(states_, [&](const Tensor& state) {
      return fits(state, input, {options_.layers * options_.directions(), batch, width});
    });
    for (size_t i = 0; i < count; ++i) {
      const bool is_first_layer = i < count / options_.layers;
      const size_t kind = i % options_.weights_in_direction();
      at::DimVector sizes{cell_.gates * width};
      if (kind < 2)
        sizes.push_back(kind == 1 ? width : (is_first_layer ? input.size(-1) : options_.directions() * width));
      all_fit &= fits(params_[i], input, sizes);
    }
    return all_fit;
  }

  // `input` has a row for each token.
  variable_list run(Tensor input, IntArrayRef batch_sizes) const {
    const std::optional<ScalarType> narrow = autocast_dtype(input);
    const c10::impl::ExcludeDispatchKeyGuard unchanged(c10::DispatchKey::AutocastPrivateUse1);
    const auto cast = [&](const Tensor& tensor) { return narrow ? tensor.to(*narrow) : tensor; };
    const int64_t directions = options_.directions();
    const int64_t width = states_[0].size(2);
    std::array<variable_list, 2> last_states;
    for (int64_t number = 0; number < options_.layers; ++number) {
      const auto weight = [&](int64_t kind) {
        if (kind >= options_.weights_in_direction()) return Tensor();
        const auto of = [&](int64_t direction) {
          return params_[(((number * directions) + direction) * options_.weights_in_direction()) + kind];
        };
        const Tensor both =
            padded(cast(directions == 2 ? at::stack({of(0), of(1)}) : of(0).unsqueeze(0)), 1, cell_.gates);
        return kind < 2 ? padded(both) : both;
      };
      const auto state = [&](size_t i) {
        return i < states_.size() ? padded(cast(states_[i].narrow(0, number * directions, directions))) : Tensor();
      };
      if (number > 0) input = at::dropout(input, options_.dropout, options_.train);
      const LayerTensors layer{padded(cast(input)), weight(0), weight(1), weight(2), weight(3), state(0), state(1)};
      variable_list given = as_list(layer);
      std::erase_if(given, [](const Tensor& tensor) { return !tensor.defined(); });
      const bool trains = at::GradMode::is_enabled() && std::ranges::any_of(given, &Tensor::requires_grad);
      const variable_list results = LayerFunction::apply(TensorList(given), layer, &cell_, batch_sizes, trains);
      input = unpadded(results[0], width, directions);
      for (size_t i = 1; i < results.size(); ++i) last_states.at(i - 1).push_back(unpadded(results[i], width));
    }
    variable_list results{input};
    for (size_t i = 0; i < states_.size(); ++i) results.push_back(at::cat(last_states.at(i)));
    return results;
  }

 private:
  static std::optional<ScalarType> autocast_dtype(const Tensor& tensor) {
    if (!at::autocast::is_autocast_enabled(kIngot) || !tensor.is_floating_point() ||
        tensor.scalar_type() == at::kDouble)
      return {};
    return at::autocast::get_autocast_dtype(kIngot);
  }

  static bool fits(const Tensor& tensor, const Tensor& input, IntArrayRef sizes) {
    const auto dtype = [](const Tensor& of) { return autocast_dtype(of).value_or(of.scalar_type()); };
    return tensor.defined() && !at::isTensorSubclassLike(tensor) && !tensor._fw_grad(0).defined() &&
           tensor.is_privateuseone() && tensor.device() == input.device() && dtype(tensor) == dtype(input) &&
           tensor.sizes() == sizes && tensor.numel() != 0;
  }

  const Cell& cell_;
  TensorList states_;
  TensorList params_;
  const Options& options_;
};

variable_list run(const Cell& cell, const Tensor& input, bool batch_first, TensorList states, TensorList params,
                  const Options& options) {
  const Network network(cell, states, params, options);
  if (at::isTensorSubclassLike(input) || input.dim() != 3 ||
      !network.takes(input, input.size(batch_first ? 1 : 0), input.size(batch_first ? 0 : 1))) {
    return by_cells(cell, input, batch_first, states, params, options);
  }
  const Tensor by_step = batch_first ? input.transpose(0, 1) : input;
  variable_list results = network.run(by_step.flatten(0, 1), std::vector(by_step.size(0), by_step.size(1)));
  results[0] = results[0].unflatten(0, by_step.sizes().slice(0, 2));
  if (batch_first) results[0] = results[0].transpose(0, 1);
  return results;
}

variable_list run(const Cell& cell, const Tensor& data, const Tensor& batch_sizes, TensorList states, TensorList params,
                  const Options& options) {
  const Network network(cell, states, params, options);
  if (!at::areAnyTensorSubclassLike({data, batch_sizes}) && data.dim() == 2 && batch_sizes.is_cpu() &&
      batch_sizes.dim() == 1 && batch_sizes.numel() > 0 && batch_sizes.scalar_type() == at::kLong &&
      batch_sizes.is_contiguous()) {
    const IntArrayRef sizes(static_cast<const int64_t*>(batch_sizes.const_data_ptr()), batch_sizes.numel());
    if (std::ranges::is_sorted(sizes, std::greater()) && sizes.back() > 0 && c10::sum_integers(sizes) == data.size(0) &&
        network.takes(data, std::ssize(sizes), sizes.front())) {
      return network.run(data, sizes);
    }
  }
  return by_cells(cell, data, batch_sizes, states, params, options);
}

// The two overloads of an op. `State` is a list for an LSTM, and otherwise one tensor.
template <const Cell& Of, class State>
struct Overloads {
  static auto as_tuple(const variable_list& results) {
    if constexpr (Of.has_cell_state) {
      return std::tuple(results[0], results[1], results[2]);
    } else {
      return std::tuple(results[0], results[1]);
    }
  }
  static auto padded(const Tensor& input, State state, TensorList params, bool has_biases, int64_t layers,
                     double dropout, bool train, bool bidirectional, bool batch_first) {
    return as_tuple(run(Of, input, batch_first, state, params, {has_biases, layers, dropout, train, bidirectional}));
  }
  static auto packed(const Tensor& data, const Tensor& batch_sizes, State state, TensorList params, bool has_biases,
                     int64_t layers, double dropout, bool train, bool bidirectional) {
    return as_tuple(run(Of, data, batch_sizes, state, params, {has_biases, layers, dropout, train, bidirectional}));
  }
  static void add(torch::Library& library, const std::string& op) {
    library.impl((op + ".input").c_str(), &padded);
    library.impl((op + ".data").c_str(), &packed);
  }
};

void register_layers(torch::Library& library) {
  Overloads<kLstmCell, TensorList>::add(library, "lstm");
  Overloads<kGruCell, const Tensor&>::add(library, "gru");
  Overloads<kTanhCell, const Tensor&>::add(library, "rnn_tanh");
  Overloads<kReluCell, const Tensor&>::add(library, "rnn_relu");
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  register_layers(m);
}

// For inference mode.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  register_layers(m);
}

}  // namespace
}  // namespace ingot
