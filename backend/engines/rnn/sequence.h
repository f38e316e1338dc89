// One recurrent layer over a whole sequence, in one direction or both. The products of the input are one GEMM, and so
// are the weights' gradients. A step is a product of the state for both directions, and a kernel for the gates.
#pragma once

#include "backend/engines/gemm/precision.h"

namespace ingot {

// One of kernels/rnn/cells.h.
struct Cell {
  const char* name;
  int64_t gates, saved;
  bool has_cell_state = false;
  bool has_equal_gate_gradients = true;  // of the input's term and the state's
};

inline constexpr Cell kLstmCell{.name = "Lstm", .gates = 4, .saved = 5, .has_cell_state = true};
inline constexpr Cell kGruCell{.name = "Gru", .gates = 3, .saved = 5, .has_equal_gate_gradients = false};
inline constexpr Cell kTanhCell{.name = "Elman<false>", .gates = 1, .saved = 1};
inline constexpr Cell kReluCell{.name = "Elman<true>", .gates = 1, .saved = 1};

// A layer's arguments, or their gradients. The biases and `cell` may be undefined.
struct LayerTensors {
  Tensor input;                       // tokens x features
  Tensor input_weight, state_weight;  // directions x (gates * width) x features, or x width
  Tensor input_bias, state_bias;      // directions x (gates * width)
  Tensor hidden, cell;                // directions x batch x width
};

// Its results, or their gradients.
struct LayerResults {
  Tensor output;  // tokens x (directions * width)
  Tensor hidden, cell;
};

struct LayerWorkspace {
  Tensor saved, old_hiddens;
};

class RecurrentLayer {
 public:
  // `batch_sizes` has the samples of each step, and does not rise.
  RecurrentLayer(const Cell& cell, IntArrayRef batch_sizes, Precision precision)
      : cell_(cell), batch_sizes_(batch_sizes), precision_(precision) {}

  // `workspace` is null if no backward pass follows.
  LayerResults forward(const LayerTensors& layer, LayerWorkspace* workspace) const;
  // Any of the `grads` may be undefined.
  LayerTensors backward(const LayerTensors& layer, const LayerWorkspace& workspace, const LayerResults& grads,
                        bool of_input, bool of_weights) const;

 private:
  void for_each_step(const Tensor& state, bool backwards, const auto& visit) const;
  Tensor product(const Tensor& a, const Tensor& b, const Tensor& addend = {}, Tensor out = {}) const;

  const Cell& cell_;
  IntArrayRef batch_sizes_;
  Precision precision_;
};

}  // namespace ingot
