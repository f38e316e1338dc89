// Chains of `_foreach_*` ops.
#pragma once

#include "kernels/common/multi_tensor.h"
#include "kernels/fusion/chain.h"

// As TensorEntry, with room for all that the chain takes.
template <int Values, int Lists>
struct ChainEntry {
  EntryHeader header;
  EntryValue values[Values];
  uint64_t addresses[Lists];
};
