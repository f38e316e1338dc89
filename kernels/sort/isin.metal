#include "kernels/common/flat_grid.h"
#include "kernels/common/types.h"

// With `Sorted`, the candidates ascend and any NaNs come last. There is then at least one.
template <typename Element, typename T, typename Index, bool Sorted>
kernel void isin(device bool* out, device const Element* elements, device const T* candidates, constant Index& count,
                 constant Index& candidate_count, constant uint& invert, uint2 position [[thread_position_in_grid]]) {
  using A = opmath_t<T>;
  const Index id = flat_position<Index>(position);
  if (id >= count) return;
  const A value = cast<A>(cast<T>(elements[id]));
  bool found = false;
  if constexpr (Sorted) {
    Index low = 0;
    for (Index span = candidate_count; span > 1; span -= span / 2) {
      if (cast<A>(candidates[low + span / 2]) <= value) low += span / 2;
    }
    found = cast<A>(candidates[low]) == value;
  } else {
    for (Index i = 0; i < candidate_count; ++i) found |= cast<A>(candidates[i]) == value;
  }
  out[id] = found != (invert != 0);
}
