#pragma once

#include "kernels/common/numeric.h"

// The sums that a thread writes at once: in each of `Count` rows that lie `step` apart, N neighbours from a column
// that is a multiple of N.
template <typename Sum, int N, int Count>
struct Runs {
  uint row, step, column;
  Pack<Sum, N> sums[Count];

  // Calls `use(row, sums)`.
  template <typename Use>
  void for_each(Use use) const {
#pragma unroll
    for (uint i = 0; i < Count; ++i) use(row + i * step, sums[i]);
  }

  // The same with one copy of the code, for a long `use` that seldom runs.
  template <typename Use>
  void for_each_in_turn(Use use) const {
    Runs rest = *this;
#pragma nounroll
    for (uint i = 0; i < Count; ++i) {
      use(row + i * step, rest.sums[0]);
#pragma unroll
      for (uint j = 1; j < Count; ++j) rest.sums[j - 1] = rest.sums[j];
    }
  }
};
