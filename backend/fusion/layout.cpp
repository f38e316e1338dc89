#include "backend/fusion/layout.h"

namespace ingot::fusion {

Layout::Layout(IntArrayRef sizes, IntArrayRef strides) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) append({sizes[axis], strides[axis]});
}

std::optional<Layout> Layout::repeated(int64_t run, int64_t times) const {
  Layout result;
  for (Step step : steps_) {
    if (times > 1 && run < step.size) {
      if (step.size % run != 0) return std::nullopt;
      result.append({run, step.stride});
      result.append({std::exchange(times, 1), 0});
      step = {step.size / run, step.stride * run};
    } else if (times > 1) {
      if (run % step.size != 0) return std::nullopt;
      run /= step.size;
    }
    result.append(step);
  }
  result.append({times, 0});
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
