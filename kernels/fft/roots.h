#pragma once

#include "kernels/common/complex.h"

// exp(-2 pi i k / n), for k < n. Whole quarter turns are removed in integers, so only a small angle is rounded.
template <typename T, typename Index>
complex<T> root_of_unity(Index k, Index n) {
  using Signed = select_t<sizeof(Index) == 4, int, long>;
  const uint quarters = uint(4 * fast::divide(float(k), float(n)) + 0.5f);
  const T half_turns = T(Signed(4 * k - quarters * n)) / (2 * T(n));
  complex<T> root{cospi(half_turns), -sinpi(half_turns)};
  if (quarters & 1) root = {root.im, -root.re};
  return quarters & 2 ? -root : root;
}
