#pragma once

#include "kernels/common/real_argument.h"

namespace ingot {

struct StepParams {
  RealArgument lr;  // unless it is a tensor
  RealArgument weight_decay;
  uint32_t maximize;
};

// A moving average. The host works these out in double: in float, 1 - 0.999 keeps only four digits.
struct Decay {
  RealArgument complement;  // 1 - beta
  RealArgument logarithm;   // of beta
};

struct AdamParams {
  Decay first;
  Decay second;
  RealArgument eps;
  uint32_t decoupled;
};

struct SgdParams {
  RealArgument momentum;
  RealArgument gain;  // 1 - dampening
  uint32_t nesterov;
  uint32_t is_first_step;
};

struct AdagradParams {
  RealArgument lr_decay;
  RealArgument eps;
};

}  // namespace ingot
