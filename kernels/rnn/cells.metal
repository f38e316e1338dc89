// The pointwise halves of single LSTM and GRU cells. A thread handles one hidden unit of one sample.
#include "kernels/common/divider.h"
#include "kernels/common/flat_grid.h"
#include "kernels/rnn/cells.h"

template <typename Index>
Unit<Index> unit_at(uint2 position, Divider<Index> hidden) {
  const Division<Index> place = divide_by<Index>(flat_position<Index>(position), hidden);
  return {place.quotient, place.remainder, hidden.divisor};
}

template <int Gates, typename T, typename Index>
array<opmath_t<T>, Gates> biased(Unit<Index> unit, device const T* gates, device const T* bias) {
  auto sums = unit.template read<Gates>(gates);
  const auto biases = Unit<Index>{0, unit.column, unit.width}.template read<Gates>(bias);
#pragma unroll
  for (int gate = 0; gate < Gates; ++gate) sums[gate] += biases[gate];
  return sums;
}

// The workspace holds the four gates.
template <typename T, typename Index>
kernel void lstm_cell(constant Index& count, constant Divider<Index>& hidden, device const T* input_gates,
                      device const T* hidden_gates, device const T* input_bias, device const T* hidden_bias,
                      device const T* cx, device T* hy, device T* cy, device T* workspace,
                      uint2 position [[thread_position_in_grid]]) {
  const Unit<Index> unit = unit_at<Index>(position, hidden);
  if (unit.id() >= count) return;
  const auto next = Lstm::forward<opmath_t<T>>(biased<4>(unit, input_gates, input_bias),
                                               biased<4>(unit, hidden_gates, hidden_bias), {0, unit.state(cx)});
  hy[unit.id()] = cast<T>(next.state.hidden);
  cy[unit.id()] = cast<T>(next.state.cell);
  unit.template write<4>(workspace, next.saved);
}

template <typename T, typename Index>
kernel void lstm_cell_backward(constant Index& count, constant Divider<Index>& hidden, device const T* grad_hy,
                               device const T* grad_cy, device const T* cx, device const T* cy,
                               device const T* workspace, device T* grad_gates, device T* grad_cx,
                               uint2 position [[thread_position_in_grid]]) {
  const Unit<Index> unit = unit_at<Index>(position, hidden);
  if (unit.id() >= count) return;
  const auto gates = unit.template read<4>(workspace);
  const auto grads = Lstm::backward<opmath_t<T>>({gates[0], gates[1], gates[2], gates[3], unit.state(cx)},
                                                 {unit.state(grad_hy), unit.state(grad_cy)}, unit.state(cy));
  unit.template write<4>(grad_gates, grads.of_input);
  grad_cx[unit.id()] = cast<T>(grads.old.cell);
}

template <typename T, typename Index>
kernel void gru_cell(constant Index& count, constant Divider<Index>& hidden, device const T* input_gates,
                     device const T* hidden_gates, device const T* input_bias, device const T* hidden_bias,
                     device const T* hx, device T* hy, device T* workspace,
                     uint2 position [[thread_position_in_grid]]) {
  const Unit<Index> unit = unit_at<Index>(position, hidden);
  if (unit.id() >= count) return;
  const auto next = Gru::forward<opmath_t<T>>(biased<3>(unit, input_gates, input_bias),
                                              biased<3>(unit, hidden_gates, hidden_bias), {unit.state(hx), 0});
  hy[unit.id()] = cast<T>(next.state.hidden);
  unit.template write<Gru::kSaved>(workspace, next.saved);
}

template <typename T, typename Index>
kernel void gru_cell_backward(constant Index& count, constant Divider<Index>& hidden, device const T* grad_hy,
                              device const T* workspace, device T* grad_input_gates, device T* grad_hidden_gates,
                              device T* grad_hx, uint2 position [[thread_position_in_grid]]) {
  const Unit<Index> unit = unit_at<Index>(position, hidden);
  if (unit.id() >= count) return;
  const auto grads = Gru::backward<opmath_t<T>>(unit.template read<Gru::kSaved>(workspace), {unit.state(grad_hy), 0});
  unit.template write<3>(grad_input_gates, grads.of_input);
  unit.template write<3>(grad_hidden_gates, grads.of_state);
  grad_hx[unit.id()] = cast<T>(grads.old.hidden);
}
