#pragma once

#include "kernels/common/shared.h"

namespace ingot {

struct CtcSequence {
  int64_t steps;
  int64_t labels;
  int64_t first_label;  // in the targets
};

// Log probabilities and their gradient are a contiguous [steps, batch, classes], and paths [batch, steps, states].
struct CtcParams {
  int64_t steps;
  int64_t batch;
  int64_t classes;
  int64_t states;
  int64_t blank;
  uint32_t zero_infinity;
};

}  // namespace ingot
