// Fused optimizer steps. The lists are the parameters, their gradients and a rule's states; an entry's companion is
// its step count.

#include "kernels/common/multi_tensor.h"
#include "kernels/foreach/optimizer_params.h"

// A rule is made once for each thread. Its operator() takes a parameter and its gradient, updates the states, and
// returns the new parameter.
template <typename Real, int States>
struct Adam {
  using Params = AdamParams;
  Real first_rate, second_rate, eps, step_size, second_scale, shrink, penalty;

  Adam(constant Params& params, Real lr, Real weight_decay, device const float* step) {
    const auto bias_correction = [&](constant Decay& decay) {
      return -expm1(Real(*step) * real_value<Real>(decay.logarithm));
    };
    first_rate = real_value<Real>(params.first.complement);
    second_rate = real_value<Real>(params.second.complement);
    eps = real_value<Real>(params.eps);
    step_size = lr / bias_correction(params.first);
    second_scale = rsqrt(bias_correction(params.second));
    shrink = params.decoupled ? lr * weight_decay : 0;
    penalty = params.decoupled ? 0 : weight_decay;
  }

  Real operator()(Real parameter, Real gradient, thread Real* states) const {
    if (penalty != 0) gradient += penalty * parameter;
    if (shrink != 0) parameter -= shrink * parameter;
    states[0] = (1 - first_rate) * states[0] + first_rate * gradient;
    states[1] = (1 - second_rate) * states[1] + second_rate * gradient * gradient;
    if constexpr (States == 3) states[2] = states[1] > states[2] || isnan(states[1]) ? states[1] : states[2];
    return parameter - step_size * states[0] / (sqrt(states[States - 1]) * second_scale + eps);
  }
};

template <typename Real, int States>
struct Sgd {
  using Params = SgdParams;
  Real lr, weight_decay, momentum, gain;
  bool nesterov, is_first_step;

  Sgd(constant Params& params, Real lr, Real weight_decay, device const float*)
      : lr(lr),
        weight_decay(weight_decay),
        momentum(real_value<Real>(params.momentum)),
        gain(real_value<Real>(params.gain)),
        nesterov(params.nesterov),
        is_first_step(params.is_first_step) {}

  Real operator()(Real parameter, Real gradient, thread Real* states) const {
    if (weight_decay != 0) gradient += weight_decay * parameter;
    if constexpr (States == 1) {
      states[0] = is_first_step ? gradient : momentum * states[0] + gain * gradient;
      gradient = nesterov ? gradient + momentum * states[0] : states[0];
    }
    return parameter - lr * gradient;
  }
};

template <typename Real, int States>
struct Adagrad {
  using Params = AdagradParams;
  Real step_size, weight_decay, eps;

  Adagrad(constant Params& params, Real lr, Real weight_decay, device const float* step)
      : step_size(lr / (1 + (Real(*step) - 1) * real_value<Real>(params.lr_decay))),
        weight_decay(weight_decay),
        eps(real_value<Real>(params.eps)) {}

  Real operator()(Real parameter, Real gradient, thread Real* states) const {
    if (weight_decay != 0) gradient += weight_decay * parameter;
    states[0] += gradient * gradient;
    return parameter - step_size * gradient / (sqrt(states[0]) + eps);
  }
};

// `lr`, `grad_scale` and `found_inf` may be null. Scaled gradients are stored unscaled.
template <template <typename, int> class Rule, int States, typename Parameter, typename Gradient, typename State>
kernel void optimizer_step(device const TensorEntry* table, constant TensorTableSize& size, constant StepParams& params,
                           constant typename Rule<opmath_t<Parameter>, States>::Params& rule_params,
                           device const float* lr, device const float* grad_scale, device const float* found_inf,
                           uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Real = opmath_t<Parameter>;
  constexpr int kSlots = States > 0 ? States : 1;
  if (found_inf != nullptr && *found_inf != 0) return;
  const TensorChunk chunk = find_chunk(table, size, flat_group<uint>(group));
  const Rule<Real, States> rule(rule_params, lr != nullptr ? Real(*lr) : real_value<Real>(params.lr),
                                real_value<Real>(params.weight_decay), chunk.companion<float>());
  const Real scale = grad_scale != nullptr ? *grad_scale : 1;
  const Real direction = params.maximize ? -1 : 1;

  for_each_place<Parameter>(chunk, tid, [&](auto place) {
    constexpr int kCount = decltype(place)::kCount;
    auto parameters = place.template read<Parameter>(0);
    auto gradients = place.template read<Gradient>(1);
    Pack<opmath_t<State>, kCount> states[kSlots];
#pragma unroll
    for (int s = 0; s < States; ++s) states[s] = place.template read<State>(2 + s);

    if (grad_scale != nullptr) {
#pragma unroll
      for (int k = 0; k < kCount; ++k) gradients.v[k] /= scale;
      place.template write<Gradient>(1, gradients);
    }
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      Real own[kSlots];
#pragma unroll
      for (int s = 0; s < States; ++s) own[s] = states[s].v[k];
      parameters.v[k] = rule(parameters.v[k], direction * Real(gradients.v[k]), own);
#pragma unroll
      for (int s = 0; s < States; ++s) states[s].v[k] = own[s];
    }

    place.template write<Parameter>(0, parameters);
#pragma unroll
    for (int s = 0; s < States; ++s) place.template write<State>(2 + s, states[s]);
  });
}
