// The pointwise halves of LSTM and GRU cells. A thread handles one hidden unit of one sample. All tensors are
// contiguous, and a row of gates holds one block of `width` values for each gate.
#include "kernels/common/divider.h"
#include "kernels/common/flat_grid.h"
#include "kernels/common/numeric.h"

template <typename T, typename Index>
struct Unit {
  Unit(uint2 position, Divider<Index> hidden) : id(flat_position<Index>(position)), width(hidden.divisor) {
    const Division<Index> place = divide_by<Index>(id, hidden);
    row = place.quotient;
    column = place.remainder;
  }

  // These two take null for zeros.
  opmath_t<T> state(device const T* states) const { return states ? cast<opmath_t<T>>(states[id]) : 0; }
  opmath_t<T> bias(device const T* biases, int gate) const {
    return biases ? cast<opmath_t<T>>(biases[gate * width + column]) : 0;
  }

  template <int Blocks>
  opmath_t<T> read(device const T* rows, int block) const {
    return cast<opmath_t<T>>(rows[(row * Blocks + block) * width + column]);
  }

  template <int Blocks>
  void write(device T* rows, array<opmath_t<T>, Blocks> values) const {
#pragma unroll
    for (int block = 0; block < Blocks; ++block) rows[(row * Blocks + block) * width + column] = cast<T>(values[block]);
  }

  Index id;
  Index width;
  Index row;
  Index column;
};

// The derivatives of sigmoid and tanh, from their values.
template <typename A>
A sigmoid_slope(A y) {
  return y * (1 - y);
}

template <typename A>
A tanh_slope(A y) {
  return 1 - y * y;
}

// The workspace holds the input, forget, candidate and output gates after their activations.
template <typename T, typename Index>
kernel void lstm_cell(constant Index& count, constant Divider<Index>& hidden, device const T* input_gates,
                      device const T* hidden_gates, device const T* input_bias, device const T* hidden_bias,
                      device const T* cx, device T* hy, device T* cy, device T* workspace,
                      uint2 position [[thread_position_in_grid]]) {
  using A = opmath_t<T>;
  const Unit<T, Index> unit(position, hidden);
  if (unit.id >= count) return;
  const auto sum = [&](int gate) {
    return unit.template read<4>(input_gates, gate) + unit.template read<4>(hidden_gates, gate) +
           unit.bias(input_bias, gate) + unit.bias(hidden_bias, gate);
  };
  const A input = sigmoid(sum(0)), forget = sigmoid(sum(1)), candidate = tanh(sum(2)), output = sigmoid(sum(3));
  const A cell = forget * unit.state(cx) + input * candidate;
  hy[unit.id] = cast<T>(output * tanh(cell));
  cy[unit.id] = cast<T>(cell);
  unit.template write<4>(workspace, {input, forget, candidate, output});
}

template <typename T, typename Index>
kernel void lstm_cell_backward(constant Index& count, constant Divider<Index>& hidden, device const T* grad_hy,
                               device const T* grad_cy, device const T* cx, device const T* cy,
                               device const T* workspace, device T* grad_gates, device T* grad_cx,
                               uint2 position [[thread_position_in_grid]]) {
  using A = opmath_t<T>;
  const Unit<T, Index> unit(position, hidden);
  if (unit.id >= count) return;
  const auto saved = [&](int block) { return unit.template read<4>(workspace, block); };
  const A input = saved(0), forget = saved(1), candidate = saved(2), output = saved(3);
  const A squashed = tanh(unit.state(cy));
  const A d_hidden = unit.state(grad_hy);
  const A d_cell = d_hidden * output * tanh_slope(squashed) + unit.state(grad_cy);
  unit.template write<4>(grad_gates,
                         {d_cell * candidate * sigmoid_slope(input), d_cell * unit.state(cx) * sigmoid_slope(forget),
                          d_cell * input * tanh_slope(candidate), d_hidden * squashed * sigmoid_slope(output)});
  grad_cx[unit.id] = cast<T>(d_cell * forget);
}

// The workspace holds the reset, update and candidate gates, the old state, and the state's term of the candidate.
template <typename T, typename Index>
kernel void gru_cell(constant Index& count, constant Divider<Index>& hidden, device const T* input_gates,
                     device const T* hidden_gates, device const T* input_bias, device const T* hidden_bias,
                     device const T* hx, device T* hy, device T* workspace,
                     uint2 position [[thread_position_in_grid]]) {
  using A = opmath_t<T>;
  const Unit<T, Index> unit(position, hidden);
  if (unit.id >= count) return;
  const auto of_input = [&](int gate) {
    return unit.template read<3>(input_gates, gate) + unit.bias(input_bias, gate);
  };
  const auto of_state = [&](int gate) {
    return unit.template read<3>(hidden_gates, gate) + unit.bias(hidden_bias, gate);
  };
  const A reset = sigmoid(of_input(0) + of_state(0)), update = sigmoid(of_input(1) + of_state(1));
  const A state_term = of_state(2), old = unit.state(hx);
  const A candidate = tanh(of_input(2) + reset * state_term);
  hy[unit.id] = cast<T>(candidate + update * (old - candidate));
  unit.template write<5>(workspace, {reset, update, candidate, old, state_term});
}

template <typename T, typename Index>
kernel void gru_cell_backward(constant Index& count, constant Divider<Index>& hidden, device const T* grad_hy,
                              device const T* workspace, device T* grad_input_gates, device T* grad_hidden_gates,
                              device T* grad_hx, uint2 position [[thread_position_in_grid]]) {
  using A = opmath_t<T>;
  const Unit<T, Index> unit(position, hidden);
  if (unit.id >= count) return;
  const auto saved = [&](int block) { return unit.template read<5>(workspace, block); };
  const A reset = saved(0), update = saved(1), candidate = saved(2), old = saved(3), state_term = saved(4);
  const A d_hidden = unit.state(grad_hy);
  const A d_candidate = d_hidden * (1 - update) * tanh_slope(candidate);
  const A d_reset = d_candidate * state_term * sigmoid_slope(reset);
  const A d_update = d_hidden * (old - candidate) * sigmoid_slope(update);
  unit.template write<3>(grad_input_gates, {d_reset, d_update, d_candidate});
  unit.template write<3>(grad_hidden_gates, {d_reset, d_update, d_candidate * reset});
  grad_hx[unit.id] = cast<T>(d_hidden * update);
}
