// Where a tensor's element lies for each position of an op's iteration. Ops of different shapes and orders can share a
// loop whenever their positions agree.
#pragma once

#include <optional>

#include "backend/launch/chunks.h"

namespace ingot::fusion {

class Layout {
 public:
  struct Step {
    int64_t size, stride;
    bool operator==(const Step&) const = default;
  };

  Layout() = default;
  // The fastest axis comes first.
  Layout(IntArrayRef sizes, IntArrayRef strides);
  static Layout dense(int64_t count) { return {count, 1}; }

  // Adds a slower axis. Axes are merged wherever they can be, so that equal maps compare equal.
  void append(Step step) {
    if (step.size == 1) return;
    if (!steps_.empty() && steps_.back().size * steps_.back().stride == step.stride) {
      steps_.back().size *= step.size;
    } else {
      steps_.push_back(step);
    }
  }
  // Whether it reaches every offset below `count`, and each equally often: it only permutes and broadcasts.
  bool rearranges(int64_t count) const;
  // The offsets of the positions that `map` gives, which rearranges this one's. Nothing if no strides give them.
  std::optional<Layout> after(const Layout& map) const;

  std::span<const Step> steps() const { return {steps_.data(), steps_.size()}; }
  bool operator==(const Layout& other) const { return std::ranges::equal(steps_, other.steps_); }

 private:
  c10::SmallVector<Step, 4> steps_;
};

// One shape over which all the layouts have strides, which it gives the tensors. They have equally many positions.
// Nothing if their axes cut across each other.
std::optional<at::DimVector> common_shape(std::span<const Layout> layouts, std::span<StridedTensor> tensors);

}  // namespace ingot::fusion
