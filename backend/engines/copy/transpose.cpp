#include "backend/engines/copy/transpose.h"

#include <algorithm>

#include "backend/launch/axes.h"
#include "backend/launch/teams.h"
#include "backend/tuning/profile.h"
#include "kernels/copy/transpose_params.h"

namespace ingot {
namespace {

const KernelTemplate kTranspose("copy/transpose.metal", "transposing_copy");

constexpr int kDestination = 0;
constexpr int kSource = 1;

int64_t tile_memory() {
  return std::min<int64_t>(current_properties().target.threadgroup_bytes,
                           current_profile().copy.max_transpose_tile_bytes);
}

int64_t access_width(const TensorIteratorBase& iter, const Axes& axes, int tensor, int64_t side) {
  const int64_t width = std::min(kWidestAccess / iter.element_size(tensor), side * side / kTeamGroupSize);
  const auto keeps_alignment = [&](const Axis& axis) {
    const int64_t stride = axis.strides.at(tensor);
    return (stride == 1 ? axis.size : stride) % width == 0;
  };
  const bool aligned = is_aligned(iter.tensor_base(tensor), width * iter.element_size(tensor));
  const auto units = std::ranges::count(axes, 1, [&](const Axis& axis) { return axis.strides.at(tensor); });
  return aligned && units == 1 && std::ranges::all_of(axes, keeps_alignment) ? width : 1;
}

}  // namespace

bool try_transposing_copy(const TensorIteratorBase& iter, ScalarType from, ScalarType to) {
  // Small copies are served from the cache whatever their order.
  if (iter.ndim() < 2 || iter.numel() < current_profile().copy.min_transpose_elements) return false;
  Axes axes;
  for (int dim = 0; dim < iter.ndim(); ++dim) {
    const auto stride = [&](int tensor) { return iter.strides(tensor)[dim] / iter.element_size(tensor); };
    axes.push_back({iter.shape()[dim], {stride(kDestination), stride(kSource), 0}});
  }
  const Axis x = axes.front();
  Axis* found = std::ranges::find(axes, 1, [](const Axis& axis) { return axis.strides[kSource]; });
  if (x.strides[kDestination] != 1 || x.strides[kSource] <= 1 || found == axes.end()) return false;
  const Axis y = *found;
  if (std::min(x.size, y.size) < current_profile().copy.min_transpose_side) return false;

  int64_t side = std::min(x.size, y.size) > 32 ? 64 : 32;
  while (side * (side + 4) * iter.element_size(kDestination) > tile_memory()) side /= 2;
  const int64_t read_width = access_width(iter, axes, kSource, side);
  const int64_t write_width = access_width(iter, axes, kDestination, side);
  axes.erase(found);
  axes.erase(axes.begin());

  const int64_t tiles_x = ceil_div(x.size, side);
  const int64_t tiles_y = ceil_div(y.size, side);
  const int64_t tiles = tiles_x * tiles_y * count(axes);
  const auto extent = [&](int tensor) {
    return static_cast<int64_t>(readable_span(iter.tensor_base(tensor)).size) / iter.element_size(tensor);
  };
  with_index_type(std::max(extent(kDestination), extent(kSource)), [&]<class Index>(Index) {
    const StridedOffsets batches = offsets_of(axes, 2, sizeof(Index) == 8);
    const auto index = [](int64_t value) { return static_cast<Index>(value); };
    const TransposeParams<Index> params{
        make_divider<Index>(tiles_x), make_divider<Index>(tiles_y),  index(tiles), index(x.size), index(y.size),
        index(x.strides[kSource]),    index(y.strides[kDestination])};
    launch(kTranspose(from, to, side, read_width, write_width, batches.index_type(), batches.rank()), flat_grid(tiles),
           reads(iter.tensor_base(kSource)), writes(iter.tensor_base(kDestination)), params, batches.operand());
  });
  return true;
}

}  // namespace ingot
