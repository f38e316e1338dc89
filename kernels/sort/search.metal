#include "kernels/common/divider.h"
#include "kernels/common/flat_grid.h"
#include "kernels/common/search.h"
#include "kernels/common/types.h"

// Each row of `per_row` values has a row of `length` boundaries. `sorter` may be null; the host has checked it.
template <typename T, typename Out, typename Index>
kernel void search_sorted(device Out* out, device const T* values, device const T* boundaries,
                          device const long* sorter, constant Index& count, constant Divider<Index>& per_row,
                          constant Index& length, constant uint& right, uint2 position [[thread_position_in_grid]]) {
  const Index id = flat_position<Index>(position);
  if (id >= count) return;
  const Index first = divide_by<Index>(id, per_row).quotient * length;
  const auto value = cast<opmath_t<T>>(load(values + id));
  out[id] = partition_point<Index>(0, length, [&](Index i) {
    const auto boundary = cast<opmath_t<T>>(load(boundaries + first + (sorter ? Index(sorter[first + i]) : i)));
    return !(right ? boundary > value : boundary >= value);  // negated, so that NaN goes last
  });
}
