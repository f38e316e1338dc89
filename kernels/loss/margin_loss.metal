// Hinge losses over the classes of a sample, which a team shares.
#include "kernels/common/numeric.h"
#include "kernels/common/team.h"
#include "kernels/device_error.h"
#include "kernels/loss/margin_loss_params.h"

struct Sample {
  Team<long> team;
  long first;
  long classes;  // 0 for an inactive team

  Sample(constant MarginLossParams& params, uint3 group, uint tid)
      : team(join_team<long>(params.team_size, group, tid)),
        first(team.index * params.classes),
        classes(team.index < params.samples ? params.classes : 0) {}

  bool leads() const { return team.member == 0 && classes > 0; }

  template <typename Visit>
  void each_class(Visit visit) const {
    for (long c = team.member; c < classes; c += team.size) visit(c);
  }

  // -1 if there is none, or it is out of range.
  long target(device const long* targets, device ErrorSink* errors) const {
    if (classes == 0) return -1;
    const long target = targets[team.index];
    if (target >= 0 && target < classes) return target;
    report_error(errors, ErrorCode::TargetOutOfRange, target, classes);
    return -1;
  }

  // The list of labels ends at the first negative one.
  template <typename Visit>
  void each_label(device const long* labels, device ErrorSink* errors, Visit visit) const {
    for (long i = 0; i < classes; ++i) {
      const long label = labels[first + i];
      if (label >= classes) report_error(errors, ErrorCode::TargetOutOfRange, label, classes);
      if (label < 0 || label >= classes) break;
      visit(label);
    }
  }
};

// 0 for NaN, as in PyTorch.
template <typename T, typename X>
T hinge(T margin, X wanted, X other) {
  const T excess = margin - cast<T>(wanted) + cast<T>(other);
  return excess > 0 ? excess : T(0);
}

template <typename X>
kernel void multi_margin(device const X* scores, device const long* targets, device const X* weights, device X* losses,
                         constant MarginLossParams& params, device ErrorSink* errors,
                         uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const Sample sample(params, group, tid);
  device const X* x = scores + sample.first;
  const long target = sample.target(targets, errors);
  T sum = 0;
  if (target >= 0) {
    sample.each_class([&](long c) {
      const T excess = c == target ? T(0) : hinge<T, X>(real_value<T>(params.margin), x[target], x[c]);
      sum += params.squared ? excess * excess : excess;
    });
    if (weights) sum *= cast<T>(weights[target]);
  }
  sum = team_sum(sample.team, sum, scratch);
  if (sample.leads()) losses[sample.team.index] = cast<X>(sum / T(params.classes));
}

template <typename X>
kernel void multi_margin_backward(device const X* grad_output, device const X* scores, device const long* targets,
                                  device const X* weights, device X* grad_input, constant MarginLossParams& params,
                                  device ErrorSink* errors, uint3 group [[threadgroup_position_in_grid]],
                                  uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const Sample sample(params, group, tid);
  device const X* x = scores + sample.first;
  const long target = sample.target(targets, errors);
  T scale = 0;
  T sum = 0;
  if (target >= 0) {
    scale = cast<T>(grad_output[sample.team.index * params.grad_stride]) / T(params.divisor);
    if (weights) scale *= cast<T>(weights[target]);
  }
  sample.each_class([&](long c) {
    if (c == target) return;
    const T excess = target < 0 ? T(0) : hinge<T, X>(real_value<T>(params.margin), x[target], x[c]);
    const T slope = params.squared ? 2 * excess : T(excess > 0);
    grad_input[sample.first + c] = cast<X>(slope * scale);
    sum += slope;
  });
  sum = team_sum(sample.team, sum, scratch);
  if (sample.leads() && target >= 0) grad_input[sample.first + target] = cast<X>(-sum * scale);
}

template <typename X>
kernel void multilabel_margin(device const X* scores, device const long* labels, device X* losses, device X* is_label,
                              constant MarginLossParams& params, device ErrorSink* errors,
                              uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  threadgroup TeamScratch<T> scratch;
  const Sample sample(params, group, tid);
  device const X* x = scores + sample.first;
  T sum = 0;
  sample.each_class([&](long c) {
    T excess = 0;
    bool listed = false;
    sample.each_label(labels, errors, [&](long label) {
      excess += hinge<T, X>(1, x[label], x[c]);
      listed |= label == c;
    });
    is_label[sample.first + c] = cast<X>(listed);
    if (!listed) sum += excess;
  });
  sum = team_sum(sample.team, sum, scratch);
  if (sample.leads()) losses[sample.team.index] = cast<X>(sum / T(params.classes));
}

// A label counts as often as it is listed.
template <typename X>
kernel void multilabel_margin_backward(device const X* grad_output, device const X* scores, device const long* labels,
                                       device const X* is_label, device X* grad_input,
                                       constant MarginLossParams& params, device ErrorSink* errors,
                                       uint3 group [[threadgroup_position_in_grid]],
                                       uint tid [[thread_index_in_threadgroup]]) {
  using T = opmath_t<X>;
  const Sample sample(params, group, tid);
  device const X* x = scores + sample.first;
  sample.each_class([&](long c) {
    long listed = 0;
    long violations = 0;
    sample.each_label(labels, errors, [&](long label) {
      listed += label == c;
      violations += hinge<T, X>(1, x[label], x[c]) > 0;
    });
    if (listed > 0) {
      violations = 0;
      for (long other = 0; other < sample.classes; ++other) {
        if (!cast<bool>(is_label[sample.first + other]) && hinge<T, X>(1, x[c], x[other]) > 0) violations -= listed;
      }
    }
    const T grad = cast<T>(grad_output[sample.team.index * params.grad_stride]);
    grad_input[sample.first + c] = cast<X>(T(violations) / T(params.divisor) * grad);
  });
}
