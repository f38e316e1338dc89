// Where the windows of a convolution lie in its source.
#pragma once

#include "kernels/common/numeric.h"
#include "kernels/conv/params.h"

template <typename Index, int Rank>
struct Windows {
  WindowAxis<Index> axes[Rank];
};

template <typename Index, int Rank>
struct Point {
  Index image;
  Index at[Rank];

  Point operator+(Point step) const {
    Point sum{image};
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) sum.at[axis] = at[axis] + step.at[axis];
    return sum;
  }

  template <typename Offset>
  Offset offset(constant ImageStrides<Offset>& strides) const {
    Offset sum = image * strides.image;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) sum += at[axis] * strides.axes[axis];
    return sum;
  }
};

// A pixel's point in the result.
template <typename Index, int Rank>
Point<Index, Rank> output_point(constant Windows<Index, Rank>& windows, Index pixel) {
  Point<Index, Rank> point{pixel};
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    const Division<Index> step = divide_by<Index>(point.image, windows.axes[axis].outputs);
    point.image = step.quotient;
    point.at[axis] = step.remainder;
  }
  return point;
}

// The point of the source under a window's first tap.
template <typename Index, int Rank>
Point<Index, Rank> corner_of(constant Windows<Index, Rank>& windows, Point<Index, Rank> point) {
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    point.at[axis] = point.at[axis] * windows.axes[axis].stride + windows.axes[axis].origin;
  }
  return point;
}

// A tap's point in a filter.
template <typename Index, int Rank>
Point<Index, Rank> tap_of(constant Windows<Index, Rank>& windows, Index number) {
  Point<Index, Rank> tap{};
#pragma unroll
  for (int axis = 0; axis < Rank - 1; ++axis) {
    const Division<Index> step = divide_by<Index>(number, windows.axes[axis].taps);
    number = step.quotient;
    tap.at[axis] = step.remainder;
  }
  tap.at[Rank - 1] = number;
  return tap;
}

// A tap's offset from its window's corner.
template <typename Index, int Rank>
Point<Index, Rank> dilate(constant Windows<Index, Rank>& windows, Point<Index, Rank> tap) {
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) tap.at[axis] *= windows.axes[axis].dilation;
  return tap;
}

// False in the padding.
template <typename Index, int Rank>
bool is_inside(constant Windows<Index, Rank>& windows, Point<Index, Rank> point) {
  bool inside = true;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) inside &= point.at[axis] < windows.axes[axis].size;
  return inside;
}
