#pragma once

#include "kernels/common/shared.h"

namespace ingot {

// The lower triangle of a matrix. From row `top` on, each row is one longer than the last, until it is `width` long.
struct Trapezoid {
  int64_t rows;
  int64_t columns;
  int64_t top;
  int64_t top_width;
  int64_t width;
};

// The number of elements in the first `count` rows from the top.
inline int64_t area(Trapezoid shape, int64_t count) {
  const int64_t growing = count < shape.width - shape.top_width ? count : shape.width - shape.top_width;
  return (growing * shape.top_width) + (growing * (growing - 1) / 2) + ((count - growing) * shape.width);
}

}  // namespace ingot
