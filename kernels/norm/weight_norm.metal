// w = v * g / |v| for each row of v.
#include "kernels/common/rows.h"
#include "kernels/reduce/norms.h"

template <typename X, int Width, typename Index, typename T = opmath_t<X>>
T row_dot(Row<Width, Index> row, device const X* a, device const X* b, threadgroup TeamScratch<T>& scratch) {
  T sum = 0;
  row.each_pack([&](auto width, Index offset) {
    constexpr int N = decltype(width)::kCount;
    const auto x = load_pack<N>(a + offset);
    const auto y = load_pack<N>(b + offset);
#pragma unroll
    for (int k = 0; k < N; ++k) sum += cast<T>(x.v[k]) * cast<T>(y.v[k]);
  });
  return team_sum(row.team, sum, scratch);
}

template <typename X, int Width, typename Index>
kernel void weight_norm(device const X* v, device const X* g, device X* w, device opmath_t<X>* norms,
                        constant RowParams& params, uint3 group [[threadgroup_position_in_grid]],
                        uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<SumOfSquares<T>> scratch;
  const Row<Width, Index> row(params, group, tid);
  const Norm2<X, T> op{};
  auto total = op.identity();
  row.each_pack_of(v, [&](auto width, Index, auto pack) { total = fold<decltype(width)::kCount>(op, total, pack); });
  const T norm = op.result(team_sum(row.team, total, scratch));
  if (row.length == 0) return;
  if (row.leads()) norms[row.team.index] = norm;
  const T scale = cast<T>(g[row.team.index]) / norm;
  row.each_pack([&](auto width, Index offset) {
    constexpr int N = decltype(width)::kCount;
    auto x = load_pack<N>(v + offset);
#pragma unroll
    for (int k = 0; k < N; ++k) x.v[k] = cast<X>(cast<T>(x.v[k]) * scale);
    store_pack<N>(w + offset, x);
  });
}

template <typename X, int Width, typename Index>
kernel void weight_norm_backward(device const X* grad_w, device const X* v, device const X* g,
                                 device const opmath_t<X>* norms, device X* grad_v, device X* grad_g,
                                 constant RowParams& params, uint3 group [[threadgroup_position_in_grid]],
                                 uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const Row<Width, Index> row(params, group, tid);
  const T dot = row_dot(row, grad_w, v, scratch);
  if (row.length == 0) return;
  const T norm = norms[row.team.index];
  if (row.leads()) grad_g[row.team.index] = cast<X>(dot / norm);
  const T scale = cast<T>(g[row.team.index]) / norm;
  const T along = dot / norm / norm;
  row.each_pack([&](auto width, Index offset) {
    constexpr int N = decltype(width)::kCount;
    const auto x = load_pack<N>(v + offset);
    auto grad = load_pack<N>(grad_w + offset);
#pragma unroll
    for (int k = 0; k < N; ++k) grad.v[k] = cast<X>(scale * (cast<T>(grad.v[k]) - along * cast<T>(x.v[k])));
    store_pack<N>(grad_v + offset, grad);
  });
}
