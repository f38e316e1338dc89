// Estimates of arithmetic, for Grid::with_flops.
#pragma once

#include <initializer_list>

#include "backend/tuning/profile.h"

namespace ingot {

// Of as many multiply-adds as the product of `sizes`, counted in operations on floats that take as long.
inline double multiply_add_flops(ScalarType dtype, std::initializer_list<int64_t> sizes) {
  double flops = c10::isComplexType(dtype) ? 8 : 2;
  for (const int64_t size : sizes) flops *= static_cast<double>(size);
  const bool is_64_bit = c10::toRealValueType(dtype) == at::kDouble || dtype == at::kLong;
  return is_64_bit ? flops * current_profile().float64_slowdown : flops;
}

}  // namespace ingot
