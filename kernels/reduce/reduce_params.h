#pragma once

#include "kernels/common/real_argument.h"

namespace ingot {

enum : uint32_t { kMaxAccumulatorBytes = 32 };

struct ReduceParams {
  uint64_t outputs;
  uint64_t length;  // elements reduced into each output
  RealArgument argument;
  uint32_t team_size;  // threads that share an output
  uint32_t splits;     // threadgroups, along z, that share an output
};

}  // namespace ingot
