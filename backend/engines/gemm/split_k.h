// Split-K: where a result has too few tiles to fill the device, several threadgroups each sum a part of k, and a second
// launch adds up their results.
#pragma once

#include <cstdint>

namespace ingot {

struct SplitK {
  int64_t count;
  int64_t k_per_split;  // in each but the last, and a multiple of every tile's BK
};

// Into at most that many splits.
SplitK split_k(int64_t k, int64_t splits);

// For a kernel without a cost model, which would run `groups` threadgroups unsplit.
SplitK split_k_to_fill(int64_t k, int64_t groups, int64_t min_k_per_split);

}  // namespace ingot
