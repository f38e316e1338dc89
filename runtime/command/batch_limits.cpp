#include "runtime/command/batch_limits.h"

#include <algorithm>
#include <cmath>

namespace ingot::detail {

Uint3 max_groups_per_piece(Size3 grid, Size3 group, Work work, const BatchLimits& limits) {
  const auto real = [](uint64_t value) { return static_cast<double>(value); };
  const auto groups_along = [&](size_t axis) { return std::ceil(real(grid[axis]) / real(group[axis])); };
  const double threads = real(grid.x) * real(grid.y) * real(grid.z);

  double pieces = 1;
  if (threads >= 2 * real(limits.min_piece_threads)) {
    const double bytes = std::max(real(work.bytes), threads * sizeof(float));
    const double for_bytes = std::min(bytes / real(limits.max_work.bytes), threads / real(limits.min_piece_threads));
    if (for_bytes >= 2) pieces = for_bytes;
  }
  if (work.seconds > limits.max_work.seconds) {
    const double waves = groups_along(0) * groups_along(1) * groups_along(2) / real(limits.min_piece_groups);
    pieces = std::max(pieces, std::min(std::ceil(work.seconds / limits.max_work.seconds), waves));
  }

  // The slowest axis is cut first, so that threadgroups which share a cache stay together.
  Uint3 most{UINT32_MAX, UINT32_MAX, UINT32_MAX};
  for (size_t axis = 3; axis-- > 0 && pieces > 1;) {
    const double groups = groups_along(axis);
    const double taken = std::ceil(groups / pieces);
    most.at(axis) = static_cast<uint32_t>(taken);
    pieces = taken == 1 ? pieces / groups : 1;
  }
  return most;
}

}  // namespace ingot::detail
