// One step of a recurrent layer, in one direction or both. A sequence's tensors have a row for each token and
// direction, with the tokens of a step together, as in a PackedSequence. A state has a row for each direction and
// sample.
#pragma once

#include "kernels/common/shared.h"

namespace ingot {

struct StepParams {
  uint64_t first_token[2];  // for each direction
  uint32_t samples[2];      // the first so many have a token at this step
  uint32_t batch, width, directions;
};

}  // namespace ingot
