// The arithmetic of recurrent cells, for one hidden unit of one sample. A is the type to compute in.
#pragma once

#include "kernels/common/numeric.h"

// The derivatives of sigmoid and tanh, from their values.
template <typename A>
A sigmoid_slope(A y) {
  return y * (1 - y);
}

template <typename A>
A tanh_slope(A y) {
  return 1 - y * y;
}

// Only an LSTM has a `cell`.
template <typename A>
struct State {
  A hidden, cell;
};

template <typename A, int Saved>
struct Forward {
  State<A> state;
  array<A, Saved> saved;  // for the backward pass
};

// The gradients of the gates' two terms, and that of the old state apart from those.
template <typename A, int Gates>
struct Backward {
  array<A, Gates> of_input, of_state;
  State<A> old;
};

// It saves the input, forget, candidate and output gates after their activations, and the old cell.
struct Lstm {
  static constexpr int kGates = 4, kSaved = 5;

  template <typename A>
  static Forward<A, kSaved> forward(array<A, kGates> x, array<A, kGates> h, State<A> old) {
    const A input = quick_sigmoid(x[0] + h[0]), forget = quick_sigmoid(x[1] + h[1]);
    const A candidate = tanh(x[2] + h[2]), output = quick_sigmoid(x[3] + h[3]);
    const A cell = forget * old.cell + input * candidate;
    return {{output * tanh(cell), cell}, {input, forget, candidate, output, old.cell}};
  }

  template <typename A>
  static Backward<A, kGates> backward(array<A, kSaved> saved, State<A> grad) {
    return backward(saved, grad, saved[1] * saved[4] + saved[0] * saved[2]);
  }

  template <typename A>
  static Backward<A, kGates> backward(array<A, kSaved> saved, State<A> grad, A cell) {
    const A input = saved[0], forget = saved[1], candidate = saved[2], output = saved[3], squashed = tanh(cell);
    const A d_cell = grad.hidden * output * tanh_slope(squashed) + grad.cell;
    const array<A, kGates> gates{d_cell * candidate * sigmoid_slope(input), d_cell * saved[4] * sigmoid_slope(forget),
                                 d_cell * input * tanh_slope(candidate),
                                 grad.hidden * squashed * sigmoid_slope(output)};
    return {gates, gates, {0, d_cell * forget}};
  }
};

// It saves the reset, update and candidate gates, the old state, and the state's term of the candidate.
struct Gru {
  static constexpr int kGates = 3, kSaved = 5;

  template <typename A>
  static Forward<A, kSaved> forward(array<A, kGates> x, array<A, kGates> h, State<A> old) {
    const A reset = quick_sigmoid(x[0] + h[0]), update = quick_sigmoid(x[1] + h[1]);
    const A candidate = tanh(x[2] + reset * h[2]);
    return {{candidate + update * (old.hidden - candidate), 0}, {reset, update, candidate, old.hidden, h[2]}};
  }

  template <typename A>
  static Backward<A, kGates> backward(array<A, kSaved> saved, State<A> grad) {
    const A reset = saved[0], update = saved[1], candidate = saved[2], old = saved[3], state_term = saved[4];
    const A d_candidate = grad.hidden * (1 - update) * tanh_slope(candidate);
    const A d_reset = d_candidate * state_term * sigmoid_slope(reset);
    const A d_update = grad.hidden * (old - candidate) * sigmoid_slope(update);
    return {{d_reset, d_update, d_candidate}, {d_reset, d_update, d_candidate * reset}, {grad.hidden * update, 0}};
  }
};

// The cell of nn.RNN. It saves its result.
template <bool IsRelu>
struct Elman {
  static constexpr int kGates = 1, kSaved = 1;

  template <typename A>
  static Forward<A, kSaved> forward(array<A, kGates> x, array<A, kGates> h, State<A>) {
    const A result = IsRelu ? maximum(x[0] + h[0], A(0)) : tanh(x[0] + h[0]);
    return {{result, 0}, {result}};
  }

  template <typename A>
  static Backward<A, kGates> backward(array<A, kSaved> saved, State<A> grad) {
    const A gate = IsRelu ? (saved[0] <= 0 ? A(0) : grad.hidden) : grad.hidden * tanh_slope(saved[0]);
    return {{gate}, {gate}, {0, 0}};
  }
};

// A unit's place in contiguous rows, each of which holds one block of `width` values for each gate.
template <typename Index>
struct Unit {
  Index row, column, width;

  Index id() const { return row * width + column; }

  // Null stands for zeros.
  template <int Blocks, typename T>
  array<opmath_t<T>, Blocks> read(device const T* rows) const {
    array<opmath_t<T>, Blocks> values{};
    if (!rows) return values;
#pragma unroll
    for (int block = 0; block < Blocks; ++block) values[block] = widen(rows[(row * Blocks + block) * width + column]);
    return values;
  }

  template <typename T>
  opmath_t<T> state(device const T* states) const {
    return read<1>(states)[0];
  }

  // The first `Blocks` of the values.
  template <int Blocks, typename T, typename Values>
  void write(device T* rows, Values values) const {
#pragma unroll
    for (int block = 0; block < Blocks; ++block) rows[(row * Blocks + block) * width + column] = cast<T>(values[block]);
  }
};
