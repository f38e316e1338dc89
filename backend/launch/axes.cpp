#include "backend/launch/axes.h"

#include <algorithm>

namespace ingot {

void simplify(Axes& axes) {
  // Subtracting 1 wraps a stride of 0 around to the end.
  std::ranges::stable_sort(axes, {}, [](const Axis& axis) { return static_cast<uint64_t>(axis.strides[0]) - 1; });
  merge(axes);
}

void merge(Axes& axes) {
  const auto continues = [](const Axis& inner, const Axis& outer) {
    return std::ranges::equal(inner.strides, outer.strides, [&](int64_t a, int64_t b) { return a * inner.size == b; });
  };
  Axes merged;
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!merged.empty() && continues(merged.back(), axis)) {
      merged.back().size *= axis.size;
    } else {
      merged.push_back(axis);
    }
  }
  axes = std::move(merged);
}

int64_t count(const Axes& axes) {
  int64_t product = 1;
  for (const Axis& axis : axes) product *= axis.size;
  return product;
}

StridedOffsets offsets_of(const Axes& axes, size_t tensors, bool wide) {
  at::DimVector sizes;
  std::array<at::DimVector, Axis::kMaxTensors> strides;
  for (const Axis& axis : axes) {
    sizes.push_back(axis.size);
    for (size_t t = 0; t < tensors; ++t) strides[t].push_back(axis.strides[t]);
  }
  const std::array<IntArrayRef, Axis::kMaxTensors> lists{strides[0], strides[1], strides[2], strides[3]};
  return {sizes, {lists.data(), tensors}, wide};
}

}  // namespace ingot
