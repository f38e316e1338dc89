#include "kernels/common/numeric.h"
#include "kernels/common/rows.h"

// Each form of softmax is a function of x - max and of `scale` of the row's sum of exp(x - max).
struct Softmax {
  template <typename T>
  static T scale(T sum) {
    return 1 / sum;
  }
  template <typename T>
  static T value(T shifted, T scale) {
    return exp(shifted) * scale;
  }
  // The gradient needs the row's sum of `term`.
  template <typename T>
  static T term(T grad, T output) {
    return grad * output;
  }
  template <typename T>
  static T gradient(T grad, T output, T sum) {
    return output * (grad - sum);
  }
};

// A row of nothing but -inf, whose sum is 0, gives zeros instead of NaN.
struct SafeSoftmax {
  template <typename T>
  static T scale(T sum) {
    return sum == 0 ? T(0) : 1 / sum;
  }
  template <typename T>
  static T value(T shifted, T scale) {
    return scale == 0 ? T(0) : exp(shifted) * scale;
  }
};

struct LogSoftmax {
  template <typename T>
  static T scale(T sum) {
    return log(sum);
  }
  template <typename T>
  static T value(T shifted, T scale) {
    return shifted - scale;
  }
  template <typename T>
  static T term(T grad, T) {
    return grad;
  }
  template <typename T>
  static T gradient(T grad, T output, T sum) {
    return grad - exp(output) * sum;
  }
};

// NaN never wins here: it reaches the result through the sum.
template <typename T>
T larger(T best, T x) {
  return x > best ? x : best;
}

// What to subtract before exp, so that values of -inf add 0 even while they are the largest so far.
template <typename T>
T shift_for(T largest) {
  return largest == least<T>() ? T(0) : largest;
}

// The first walk keeps the sum relative to the running maximum, which saves reading the row a third time.
template <typename Op, typename In, typename Out, int Width, typename Index>
kernel void softmax(device const In* input, device Out* output, constant RowParams& params,
                    uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<Out>;
  threadgroup TeamScratch<T> scratch;
  const Row<Width, Index> row(params, group, tid);

  T largest = least<T>();
  T sum = 0;
  row.each_pack_of(input, [&](auto width, Index, auto x) {
    constexpr int N = decltype(width)::kCount;
    const T before = largest;
#pragma unroll
    for (int k = 0; k < N; ++k) largest = larger(largest, cast<T>(x.v[k]));
    const T shift = shift_for(largest);
    sum *= exp(before - shift);
#pragma unroll
    for (int k = 0; k < N; ++k) sum += exp(cast<T>(x.v[k]) - shift);
  });
  const T top = team_reduce(row.team, largest, scratch, [](T a, T b) { return larger(a, b); });
  const T scale = Op::scale(team_sum(row.team, sum * exp(largest - shift_for(top)), scratch));

  row.each_pack_of(input, [&](auto width, Index offset, auto x) {
    constexpr int N = decltype(width)::kCount;
    Pack<Out, N> y;
#pragma unroll
    for (int k = 0; k < N; ++k) y.v[k] = cast<Out>(Op::value(cast<T>(x.v[k]) - top, scale));
    store_pack<N>(output + offset, y);
  });
}

template <typename Op, typename In, typename Out, int Width, typename Index>
kernel void softmax_backward(device const In* grad_output, device const In* output, device Out* grad_input,
                             constant RowParams& params, uint3 group [[threadgroup_position_in_grid]],
                             uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<In>;
  threadgroup TeamScratch<T> scratch;
  const Row<Width, Index> row(params, group, tid);

  T sum = 0;
  row.each_pack([&](auto width, Index offset) {
    constexpr int N = decltype(width)::kCount;
    const auto dy = load_pack<N>(grad_output + offset);
    const auto y = load_pack<N>(output + offset);
#pragma unroll
    for (int k = 0; k < N; ++k) sum += Op::term(cast<T>(dy.v[k]), cast<T>(y.v[k]));
  });
  sum = team_sum(row.team, sum, scratch);

  row.each_pack([&](auto width, Index offset) {
    constexpr int N = decltype(width)::kCount;
    const auto dy = load_pack<N>(grad_output + offset);
    const auto y = load_pack<N>(output + offset);
    Pack<Out, N> dx;
#pragma unroll
    for (int k = 0; k < N; ++k) dx.v[k] = cast<Out>(Op::gradient(cast<T>(dy.v[k]), cast<T>(y.v[k]), sum));
    store_pack<N>(grad_input + offset, dx);
  });
}
