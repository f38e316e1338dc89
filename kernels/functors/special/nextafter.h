#pragma once

#include "kernels/functors/functor.h"

// On the bits of any float, so that denormals survive a device that flushes them. `infinity` says which format.
struct NextAfter {
  template <typename Bits>
  Bits operator()(Bits from, Bits to, Bits infinity) {
    constexpr Bits kSign = Bits(1) << (8 * sizeof(Bits) - 1);
    const Bits size = from & Bits(~kSign), target_size = to & Bits(~kSign);
    if (size > infinity) return from;
    if (target_size > infinity || from == to || (size | target_size) == 0) return to;
    if (size == 0) return (to & kSign) | 1;
    const bool is_outward = ((from ^ to) & kSign) == 0 && target_size > size;
    return is_outward ? from + 1 : from - 1;
  }
};
