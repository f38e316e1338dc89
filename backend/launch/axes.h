// An iteration space that an engine lays out itself, where a TensorIterator cannot describe the access.
#pragma once

#include <c10/util/SmallVector.h>

#include "backend/launch/offsets.h"

namespace ingot {

struct Axis {
  static constexpr size_t kMaxTensors = 4;
  using Strides = std::array<int64_t, kMaxTensors>;

  int64_t size;
  Strides strides;  // in elements
};

// The first varies fastest.
using Axes = c10::SmallVector<Axis, 6>;

// Orders axes from the densest in the first tensor, with those it is broadcast along last, and merges them.
void simplify(Axes& axes);

// Drops axes of size 1, and merges neighbours that every tensor steps through evenly. Positions keep their numbers.
void merge(Axes& axes);

int64_t count(const Axes& axes);

// Over the first `tensors` strides.
StridedOffsets offsets_of(const Axes& axes, size_t tensors, bool wide = false);

}  // namespace ingot
