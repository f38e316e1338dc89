#include "kernels/common/divider.h"
#include "kernels/common/flat_grid.h"
#include "kernels/common/types.h"
#include "kernels/copy/triangle_params.h"

// Keeps the upper or the lower triangle of each matrix, and zeroes the rest.
template <typename T, typename Index, bool Upper>
kernel void triangle(device T* out, device const T* in, constant Index& count, constant Divider<Index>& columns,
                     constant Divider<Index>& rows, constant long& diagonal,
                     uint2 position [[thread_position_in_grid]]) {
  const Index i = flat_position<Index>(position);
  if (i >= count) return;
  const Division<Index> column = divide_by<Index>(i, columns);
  const long offset = long(column.remainder) - long(divide_by<Index>(column.quotient, rows).remainder);
  T value{};
  if (Upper ? offset >= diagonal : offset <= diagonal) value = in[i];
  out[i] = value;
}

// Writes [2, total] coordinates, with a thread for each cell of the rectangle around the shape. An upper triangle is a
// lower one rotated by 180 degrees.
template <typename T, typename Index>
kernel void triangle_indices(device T* out, constant Trapezoid& shape, constant Divider<Index>& width,
                             constant long& total, constant uint& upper, uint2 position [[thread_position_in_grid]]) {
  const Division<Index> cell = divide_by<Index>(flat_position<Index>(position), width);
  const long down = cell.quotient;
  const long row = shape.top + down;
  const long column = cell.remainder;
  if (row >= shape.rows || column >= shape.top_width + down) return;
  const long number = area(shape, down) + column;
  const long at = upper ? total - 1 - number : number;
  out[at] = cast<T>(upper ? shape.rows - 1 - row : row);
  out[total + at] = cast<T>(upper ? shape.columns - 1 - column : column);
}
