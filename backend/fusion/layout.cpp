#include "backend/fusion/layout.h"

namespace ingot::fusion {

Layout::Layout(IntArrayRef sizes, IntArrayRef strides) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) append({sizes[axis], strides[axis]});
}

bool Layout::rearranges(int64_t count) const {
  int64_t reached = 1;
  for (auto left = std::ranges::count_if(steps_, &Step::stride); left > 0; --left) {
    const auto* next = std::ranges::find(steps_, reached, &Step::stride);
    if (next == steps_.end()) return false;
    reached *= next->size;
  }
  return reached == count;
}

std::optional<Layout> Layout::after(const Layout& map) const {
  Layout result;
  for (Step step : map.steps_) {
    // The step moves through those of our axes that its stride reaches.
    for (const auto* axis = steps_.begin(); step.stride != 0 && step.size > 1; ++axis) {
      if (step.stride >= axis->size) {
        if (step.stride % axis->size != 0) return std::nullopt;
        step.stride /= axis->size;
        continue;
      }
      const int64_t taken = std::min(step.size, axis->size / step.stride);
      if (axis->size % (taken * step.stride) != 0 || step.size % taken != 0) return std::nullopt;
      result.append({taken, step.stride * axis->stride});
      step = {step.size / taken, 1};
    }
    result.append(step);
  }
  return result;
}

std::optional<at::DimVector> common_shape(std::span<const Layout> layouts, std::span<StridedTensor> tensors) {
  // What is left of each layout's current step.
  std::array<Layout::Step, ChunkPlan::kMaxTensors> left;
  std::array<size_t, ChunkPlan::kMaxTensors> taken{};
  left.fill({1, 0});
  at::DimVector shape;
  while (left[0].size > 1 || taken[0] < layouts[0].steps().size()) {
    int64_t size = INT64_MAX;
    for (size_t t = 0; t < layouts.size(); ++t) {
      if (left[t].size == 1) left[t] = layouts[t].steps()[taken[t]++];
      size = std::min(size, left[t].size);
    }
    shape.push_back(size);
    for (size_t t = 0; t < layouts.size(); ++t) {
      const bool is_whole = left[t].size == size;
      if (!is_whole && left[t].size % size != 0) return std::nullopt;
      tensors[t].strides.push_back(left[t].stride);
      left[t] = {is_whole ? 1 : left[t].size / size, left[t].stride * size};
    }
  }
  return shape;
}

}  // namespace ingot::fusion
