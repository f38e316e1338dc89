// The host's side of kernels/common/rows.h.
#pragma once

#include <c10/util/accumulate.h>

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
RowLaunch plan_rows(const RowShape& shape, int64_t width);

}  // namespace ingot
