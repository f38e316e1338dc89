// A team reduces one column of one segment, or writes its gradient.

#include "kernels/common/team.h"
#include "kernels/device_error.h"
#include "kernels/reduce/reducers.h"
#include "kernels/reduce/segment_reduce_params.h"

template <typename Index>
struct Segment {
  Team<Index> team;
  bool active;
  Index first;
  Index length;
  Index stride;

  // Visits the places in the data that fall to this thread.
  template <typename Visit>
  void each(Visit visit) const {
    for (Index i = team.member; i < length; i += team.size) visit(first + i * stride);
  }
};

// Bad offsets are reported, and give an empty segment.
template <typename Index>
Segment<Index> join_segment(device const long* offsets, constant SegmentReduceParams& params, device ErrorSink* errors,
                            uint3 group, uint tid) {
  const Team<Index> team = join_team<Index>(params.team_size, group, tid);
  const Index inner = params.inner;
  if (team.index >= Index(params.results)) return {team, false, 0, 0, inner};
  const Index segment = team.index / inner;
  const Index outer = segment / Index(params.segments);
  const long begin = offsets[segment + outer];
  const long end = offsets[segment + outer + 1];
  if (begin < 0 || end < begin || end > params.length) {
    report_error(errors, ErrorCode::ValueOutOfRange, begin < 0 ? begin : end, max(begin, 0L), params.length);
    return {team, true, 0, 0, inner};
  }
  return {team, true, (outer * Index(params.length) + Index(begin)) * inner + team.index % inner, Index(end - begin),
          inner};
}

template <template <typename...> class Reducer, typename T, typename Index>
kernel void segment_reduce(device T* results, device const T* data, device const long* offsets,
                           constant SegmentReduceParams& params, device ErrorSink* errors,
                           uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Op = Reducer<T, T>;
  threadgroup TeamScratch<typename Op::Accumulator> scratch;
  const Segment<Index> segment = join_segment<Index>(offsets, params, errors, group, tid);
  Op op;
  op.argument = segment.length == 0 && params.has_initial ? 1 : segment.length;  // what a mean divides by
  auto total = op.identity();
  segment.each([&](Index at) { total = fold_one(op, total, data[at]); });
  total = team_reduce(segment.team, total, scratch, Combiner<Op>{op});
  if (params.has_initial) total = fold_one(op, total, cast<T>(real_value<opmath_t<T>>(params.initial)));
  if (segment.active && segment.team.member == 0) results[segment.team.index] = op.result(total);
}

// What a gradient needs to know of a whole segment.
template <typename A, typename Index>
struct SegmentSummary {
  ExtendedFloat<A> product;  // of the elements that are neither NaN nor marked
  Index nans;
  Index marked;  // zeros for a product, and otherwise those that equal the result
};

template <template <typename...> class Reducer, typename T, typename Index>
kernel void segment_reduce_backward(device T* data_grad, device const T* grad, device const T* results,
                                    device const T* data, device const long* offsets,
                                    constant SegmentReduceParams& params, device ErrorSink* errors,
                                    uint3 group [[threadgroup_position_in_grid]],
                                    uint tid [[thread_index_in_threadgroup]]) {
  using A = opmath_t<T>;
  using Op = Reducer<T, T>;
  using Count = SegmentSummary<A, Index>;
  threadgroup TeamScratch<Count> scratch;
  const Segment<Index> segment = join_segment<Index>(offsets, params, errors, group, tid);
  const Index own = segment.active ? segment.team.index : 0;
  const A slope = cast<A>(grad[own]);
  if constexpr (kSame<Op, Sum<T, T>> || kSame<Op, Mean<T, T>>) {
    const T gradient = cast<T>(kSame<Op, Sum<T, T>> ? slope : slope / A(segment.length));
    segment.each([&](Index at) { data_grad[at] = gradient; });
  } else {
    constexpr bool kMultiplies = kSame<Op, Prod<T, T>>;
    const A result = cast<A>(results[own]);
    const A mark = kMultiplies ? A(0) : result;
    const auto join = [](Count a, Count b) {
      return Count{Prod<A, A>().combine(a.product, b.product), a.nans + b.nans, a.marked + b.marked};
    };
    Count all{{1, 0}, 0, 0};
    segment.each([&](Index at) {
      const A x = cast<A>(data[at]);
      all = join(all, Count{Prod<A, A>().lift(is_nan(x) || x == mark ? A(1) : x, 0), is_nan(x), x == mark});
    });
    all = team_reduce(segment.team, all, scratch, join);
    if (params.has_initial) all.product = fold_one(Prod<A, A>(), all.product, real_value<A>(params.initial));

    segment.each([&](Index at) {
      const A x = cast<A>(data[at]);
      A gradient;
      if (!is_nan(x) && x != mark) {
        gradient = kMultiplies ? slope * result / x : A(0);
      } else if (kMultiplies) {
        const A others = all.marked > (x == mark) ? A(0) : all.product.value();
        gradient = slope * (all.nans > is_nan(x) ? quiet_nan<A>() : others);
      } else {
        // As on the CPU and CUDA, ties share a positive gradient, and each gets the whole of a negative one.
        gradient = slope > 0 ? slope / A(all.nans + all.marked) : slope;
      }
      data_grad[at] = cast<T>(gradient);
    });
  }
}
