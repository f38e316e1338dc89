// What the reduction kernels do with an output's total. An epilogue is an aggregate of the kernel's two result
// pointers. Its `store` gets the reducer, the total, the output's offset in each result, and the number of the split.
#pragma once

#include "kernels/reduce/reducers.h"

// Either pointer may be null.
template <typename Op>
struct StoreResults {
  using First = typename Op::Output;
  using Second = typename Op::Second;

  device First* first;
  device Second* second;

  template <typename Index>
  void store(Op op, typename Op::Accumulator total, Index first_offset, Index second_offset, uint) const {
    if (first) first[first_offset] = op.result(total);
    if (second) second[second_offset] = op.second(total);
  }
};

// For a later kernel to merge: the partial totals of a split reduction, or those of the chunks of a scan. The second
// offset is the index of the output's first element along the whole axis.
template <typename Op>
struct StoreAccumulators {
  using First = typename Op::Accumulator;
  using Second = uchar;

  device First* accumulators;
  device Second* unused;

  template <typename Index>
  void store(Op, First total, Index offset, Index first_index, uint split) const {
    if constexpr (kTracksIndex<Op>) total.index += first_index;
    accumulators[offset + split] = total;
  }
};
