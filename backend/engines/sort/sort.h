// The sort engine.
#pragma once

#include <string_view>

#include "backend/aten.h"
#include "kernels/sort/params.h"

namespace ingot {

// Sorts stably along `dim`, with NaN as the greatest value, and writes as many of the first values and their indices
// as `indices` has room for along `dim`. `values` may be undefined.
void sort(std::string_view op, const Tensor& input, int64_t dim, bool descending, const Tensor& values,
          const Tensor& indices);

// Writes the value that a statistic picks from each row along `dim` when sorted, and its index. The results have the
// reduced shape, with or without `dim`, whose size must not be 0. `nth` serves Statistic::Nth.
void select_statistic(std::string_view op, const Tensor& input, int64_t dim, Statistic statistic, int64_t nth,
                      const Tensor& values, const Tensor& indices);

}  // namespace ingot
