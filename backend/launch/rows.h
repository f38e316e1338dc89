// The host's side of kernels/common/rows.h.
#pragma once

#include <c10/util/accumulate.h>

#include <algorithm>

#include "backend/launch/offsets.h"
#include "backend/launch/teams.h"
#include "kernels/common/rows.h"

namespace ingot {

// A contiguous tensor seen as three axes.
struct RowShape {
  int64_t outer;
  int64_t length;
  int64_t inner;

  // With the rows along `dim`. A 0-dim tensor is one row.
  static RowShape along(const Tensor& tensor, int64_t dim) {
    if (tensor.dim() == 0) return {1, 1, 1};
    const auto axis = static_cast<size_t>(c10::maybe_wrap_dim(dim, tensor.dim()));
    const IntArrayRef sizes = tensor.sizes();
    return {c10::multiply_integers(sizes.slice(0, axis)), sizes[axis], c10::multiply_integers(sizes.slice(axis + 1))};
  }

  int64_t rows() const { return outer * inner; }
  const char* index_type() const { return ingot::index_type(needs_wide_index(rows() * length)); }
};

struct RowLaunch {
  int64_t width;
  RowParams params;
  Grid grid;
};

// `width` is the widest pack that the tensors allow.
inline RowLaunch plan_rows(const RowShape& shape, int64_t width) {
  uint32_t team_size = 1;
  if (shape.inner == 1) {
    team_size = choose_team_size(shape.rows(), ceil_div(shape.length, width));
  } else {
    // Adjacent rows are adjacent in memory, so teams of one read best, if there are enough of them.
    width = 1;
    constexpr int64_t kMinPerThread = 8;
    constexpr int64_t kMaxPerThread = 4096;
    const int64_t wanted = std::clamp(threads_to_fill() / std::max<int64_t>(shape.rows(), 1),
                                      shape.length / kMaxPerThread, shape.length / kMinPerThread);
    team_size = static_cast<uint32_t>(std::min<int64_t>(next_power_of_two(wanted), kTeamGroupSize));
  }
  const RowParams params{static_cast<uint64_t>(shape.rows()), static_cast<uint64_t>(shape.length),
                         static_cast<uint64_t>(shape.inner), team_size};
  return {width, params, team_grid(shape.rows(), team_size)};
}

}  // namespace ingot
