// Connectionist temporal classification (Graves et al., 2006). A sequence of L labels has 2L + 1 states: its labels,
// with blanks around them. A path stays in its state, moves to the next, or skips a blank between different labels.
#include "kernels/common/numeric.h"
#include "kernels/device_error.h"
#include "kernels/loss/ctc_loss_params.h"

struct States {
  device const long* labels;
  long count;
  long blank;
  long classes;

  States(device const long* targets, CtcSequence sequence, constant CtcParams& params)
      : labels(targets + sequence.first_label),
        count(2 * sequence.labels + 1),
        blank(params.blank),
        classes(params.classes) {}

  long given(long state) const { return state & 1 ? labels[state >> 1] : blank; }
  bool is_valid(long state) const { return ulong(given(state)) < ulong(classes); }
  long label(long state) const { return is_valid(state) ? given(state) : blank; }
};

template <typename T>
T log_sum_exp(T a, T b, T c) {
  T top = max(a, max(b, c));
  if (top == least<T>()) top = 0;
  return log(exp(a - top) + exp(b - top) + exp(c - top)) + top;
}

// The log probability of all paths from the start to each step and state, or if `Reversed`, from there to the end.
// A threadgroup takes a sequence.
template <typename T, bool Reversed>
kernel void ctc_paths(device const T* log_probs, device const long* targets, device const CtcSequence* sequences,
                      device T* paths, device T* losses, constant CtcParams& params, device ErrorSink* errors,
                      uint sample [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]],
                      uint group_size [[threads_per_threadgroup]]) {
  const CtcSequence sequence = sequences[sample];
  const States states(targets, sequence, params);
  const long direction = Reversed ? -1 : 1;
  const T never = least<T>();
  paths += sample * params.steps * params.states;

  for (long state = tid; state < states.count; state += group_size) {
    if (!states.is_valid(state)) report_error(errors, ErrorCode::TargetOutOfRange, states.given(state), params.classes);
  }
  for (long done = 0; done < sequence.steps; ++done) {
    const long step = Reversed ? sequence.steps - 1 - done : done;
    for (long passed = tid; passed < states.count; passed += group_size) {
      const long state = Reversed ? states.count - 1 - passed : passed;
      const long label = states.label(state);
      const T emitted = log_probs[(step * params.batch + sample) * params.classes + label];
      T arriving = passed < 2 ? T(0) : never;
      if (done > 0) {
        device const T* before = paths + (step - direction) * params.states + state;
        const bool skips = passed > 1 && states.label(state - 2 * direction) != label;
        arriving = log_sum_exp<T>(*before, passed > 0 ? T(before[-direction]) : never,
                                  skips ? T(before[-2 * direction]) : never);
      }
      paths[step * params.states + state] = arriving + emitted;
    }
    threadgroup_barrier(mem_flags::mem_device);
  }

  if (Reversed || tid != 0) return;
  if (sequence.steps == 0) {
    losses[sample] = sequence.labels == 0 ? T(0) : greatest<T>();
  } else {
    device const T* last = paths + (sequence.steps - 1) * params.states + states.count - 1;
    losses[sample] = -log_sum_exp<T>(*last, sequence.labels > 0 ? T(last[-1]) : never, never);
  }
}

// Chains the states that have one label, so that a single thread can sum them in order.
struct Link {
  int next;  // 0 at the end
  int is_first;
};

kernel void ctc_links(device const long* targets, device const CtcSequence* sequences, device Link* links,
                      constant CtcParams& params, uint2 position [[thread_position_in_grid]]) {
  const States states(targets, sequences[position.y], params);
  const long state = position.x;
  if (state >= states.count) return;
  const long label = states.label(state);
  long next = state + 1;
  while (next < states.count && states.label(next) != label) ++next;
  long previous = state - 1;
  while (previous >= 0 && states.label(previous) != label) --previous;
  links[position.y * params.states + state] = {next < states.count ? int(next) : 0, previous < 0};
}

template <typename T>
bool has_gradient(long step, CtcSequence sequence, T loss, constant CtcParams& params) {
  return step < sequence.steps && !(params.zero_infinity && loss == greatest<T>());
}

// The gradient is each class's probability less its posterior, the weight of the paths that emit it, as PyTorch defines
// it. This writes it for classes that no path emits, whose posterior is 0, or NaN where the loss or the log probability
// is infinite.
template <typename T>
kernel void ctc_gradient_of_all(device const T* grad_output, device const T* log_probs,
                                device const CtcSequence* sequences, device const T* losses, device T* grad_input,
                                constant CtcParams& params, uint3 position [[thread_position_in_grid]]) {
  const long step = position.y / uint(params.batch);
  const long sample = position.y % uint(params.batch);
  const long at = position.y * params.classes + position.x;
  const T loss = losses[sample];
  const T emitted = log_probs[at];
  const T posterior = loss - emitted < greatest<T>() ? T(0) : quiet_nan<T>();
  const bool counts = has_gradient<T>(step, sequences[sample], loss, params);
  grad_input[at] = counts ? (exp(emitted) - posterior) * grad_output[sample] : T(0);
}

// The gradient for the classes that paths do emit. The thread of each label's first state overwrites the value above.
template <typename T>
kernel void ctc_gradient_of_labels(device const T* grad_output, device const T* log_probs, device const long* targets,
                                   device const CtcSequence* sequences, device const T* losses, device const T* alpha,
                                   device const T* beta, device const Link* links, device T* grad_input,
                                   constant CtcParams& params, uint3 position [[thread_position_in_grid]]) {
  const long step = position.y / uint(params.batch);
  const long sample = position.y % uint(params.batch);
  const CtcSequence sequence = sequences[sample];
  const States states(targets, sequence, params);
  const T loss = losses[sample];
  long state = position.x;
  links += sample * params.states;
  if (state >= states.count || !has_gradient(step, sequence, loss, params) || !links[state].is_first) return;

  const long at = position.y * params.classes + states.label(state);
  const long row = (sample * params.steps + step) * params.states;
  const T emitted = log_probs[at];
  T posterior = 0;
  do {
    posterior += exp(alpha[row + state] + beta[row + state] + loss - emitted);
    state = links[state].next;
  } while (state != 0);
  grad_input[at] = (exp(emitted) - posterior) * grad_output[sample];
}
