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

// Online softmax: the sum of exp(x - largest) over part of a row, rescaled as the maximum grows, which saves a pass.
template <typename T>
struct Exponentials {
  T largest = least<T>();
  T sum = 0;

  template <typename Row, typename In>
  static Exponentials of(thread const Row& row, device const In* input) {
    Exponentials own;
    row.each_pack_of(input, [&](auto width, auto, auto x) {
      constexpr int N = decltype(width)::kCount;
      const T before = own.largest;
#pragma unroll
      for (int k = 0; k < N; ++k) own.largest = larger(own.largest, cast<T>(x.v[k]));
      const T shift = shift_for(own.largest);
      own.sum *= exp(before - shift);
#pragma unroll
      for (int k = 0; k < N; ++k) own.sum += exp(cast<T>(x.v[k]) - shift);
    });
    return own;
  }

  template <typename Index>
  Exponentials across(Team<Index> team, threadgroup TeamScratch<T>& scratch) const {
    const T top = team_reduce(team, largest, scratch, [](T a, T b) { return larger(a, b); });
    return {top, team_sum(team, sum * exp(largest - shift_for(top)), scratch)};
  }
};

template <typename Op, typename Row, typename In, typename Out, typename T>
void normalize(thread const Row& row, device const In* input, device Out* output, Exponentials<T> all) {
  const T scale = Op::scale(all.sum);
  row.each_pack_of(input, [&](auto width, auto offset, auto x) {
    constexpr int N = decltype(width)::kCount;
    Pack<Out, N> y;
#pragma unroll
    for (int k = 0; k < N; ++k) y.v[k] = cast<Out>(Op::value(cast<T>(x.v[k]) - all.largest, scale));
    store_pack<N>(output + offset, y);
  });
}

template <typename Op, typename In, typename Out, int Width, typename Index>
kernel void softmax(device const In* input, device Out* output, constant RowParams& params,
                    uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<Out>;
  threadgroup TeamScratch<T> scratch;
  const Row<Width, Index> row(params, group, tid);
  normalize<Op>(row, input, output, Exponentials<T>::of(row, input).across(row.team, scratch));
}

// Rows that are too few to fill the device are cut into splits, along z, and take these two launches. A team is a
// threadgroup, and has no fewer members than there are splits.
template <typename In, typename T, int Width, typename Index>
kernel void softmax_split_sums(device const In* input, device Exponentials<T>* splits, constant RowParams& params,
                               uint3 group [[threadgroup_position_in_grid]], uint3 groups [[threadgroups_per_grid]],
                               uint tid [[thread_index_in_threadgroup]]) {
  threadgroup TeamScratch<T> scratch;
  Row<Width, Index> row(params, group, tid);
  row.narrow(group.z, groups.z);
  const auto split = Exponentials<T>::of(row, input).across(row.team, scratch);
  if (tid == 0) splits[group.x * groups.z + group.z] = split;
}

template <typename Op, typename In, typename Out, int Width, typename Index>
kernel void softmax_split_normalize(device const In* input, device const Exponentials<opmath_t<Out>>* splits,
                                    device Out* output, constant RowParams& params,
                                    uint3 group [[threadgroup_position_in_grid]],
                                    uint3 groups [[threadgroups_per_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<Out>;
  threadgroup TeamScratch<T> scratch;
  Row<Width, Index> row(params, group, tid);
  row.narrow(group.z, groups.z);
  Exponentials<T> split;
  if (tid < groups.z) split = splits[group.x * groups.z + tid];
  normalize<Op>(row, input, output, split.across(row.team, scratch));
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
