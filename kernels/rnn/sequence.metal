// The pointwise half of a step of a whole layer. The grid is hidden units by samples by directions. States are updated
// in place, and only an LSTM has `cells`.
#include "kernels/rnn/cells.h"
#include "kernels/rnn/step_params.h"

struct Place {
  Unit<ulong> in_state, in_sequence;
  bool has_token;

  Place(constant StepParams& p, uint3 at)
      : in_state{ulong(at.z) * p.batch + at.y, at.x, p.width},
        in_sequence{(p.first_token[at.z] + at.y) * p.directions + at.z, at.x, p.width},
        has_token(at.y < p.samples[at.z]) {}
};

// `saved` and `old_hiddens` are null unless a backward pass follows.
template <typename Cell, typename T>
kernel void recurrent_step(constant StepParams& p, device const T* input_gates, device const T* state_gates,
                           device T* hiddens, device opmath_t<T>* cells, device T* output, device T* saved,
                           device T* old_hiddens, uint3 position [[thread_position_in_grid]]) {
  const auto [state, token, has_token] = Place(p, position);
  if (!has_token) return;
  const State<opmath_t<T>> old{state.state(hiddens), state.state(cells)};
  const auto next = Cell::forward(token.read<Cell::kGates>(input_gates), state.read<Cell::kGates>(state_gates), old);
  hiddens[state.id()] = output[token.id()] = cast<T>(next.state.hidden);
  if (cells) cells[state.id()] = next.state.cell;
  if (!saved) return;
  token.write<Cell::kSaved>(saved, next.saved);
  old_hiddens[token.id()] = cast<T>(old.hidden);
}

// The gradient of the state is `hiddens`, plus `through_gates`, which is the product of the last `step_gates`.
// `grad_state_gates` is null if it would equal `grad_input_gates`.
template <typename Cell, typename T>
kernel void recurrent_step_backward(constant StepParams& p, device const T* grad_output, device const T* saved,
                                    device const T* through_gates, device opmath_t<T>* hiddens,
                                    device opmath_t<T>* cells, device T* step_gates, device T* grad_input_gates,
                                    device T* grad_state_gates, uint3 position [[thread_position_in_grid]]) {
  using A = opmath_t<T>;
  const auto [state, token, has_token] = Place(p, position);
  Backward<A, Cell::kGates> grads{{}, {}, {hiddens[state.id()] + state.state(through_gates), state.state(cells)}};
  if (has_token) {
    grads = Cell::backward(token.read<Cell::kSaved>(saved),
                           State<A>{grads.old.hidden + token.state(grad_output), grads.old.cell});
    token.write<Cell::kGates>(grad_input_gates, grads.of_input);
    if (grad_state_gates) token.write<Cell::kGates>(grad_state_gates, grads.of_state);
  }
  state.write<Cell::kGates>(step_gates, grads.of_state);
  hiddens[state.id()] = grads.old.hidden;
  if (cells) cells[state.id()] = grads.old.cell;
}
