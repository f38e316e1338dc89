#pragma once

#include "backend/aten.h"

namespace ingot {

// The dtype that kernels compute in. Unlike at::toOpMathType, it takes every dtype, such as uint64.
constexpr ScalarType opmath(ScalarType dtype) {
  if (dtype == at::kHalf || dtype == at::kBFloat16) return at::kFloat;
  return dtype == at::kComplexHalf ? at::kComplexFloat : dtype;
}

}  // namespace ingot
