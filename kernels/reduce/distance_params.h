#pragma once

#include "kernels/common/divider.h"
#include "kernels/common/real_argument.h"

namespace ingot {

// Between the rows of a contiguous [batch, rows, columns] and those of a [batch, others, columns].
template <typename Index>
struct DistanceParams {
  RealArgument p;
  Divider<Index> rows;
  Divider<Index> others;
  Divider<Index> columns;
  Index teams;
  uint32_t team_size;
  uint32_t condensed;  // whether both are one matrix, and distances are kept only above the diagonal
};

}  // namespace ingot
