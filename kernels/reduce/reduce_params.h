#pragma once

#include "kernels/common/real_argument.h"

namespace ingot {

// The room that the host sets aside for an accumulator, from the sizes of the input's and the result's opmath types.
constexpr uint64_t accumulator_bytes(uint64_t input, uint64_t result) {
  const uint64_t widest = input > result ? input : result;
  return 4 * (widest > 4 ? widest : 4);
}

struct ReduceParams {
  uint64_t outputs;
  uint64_t length;  // elements reduced into each output
  RealArgument argument;
  uint32_t team_size;  // threads that share an output
  uint32_t splits;     // threadgroups, along z, that share an output
};

}  // namespace ingot
