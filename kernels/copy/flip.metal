#include "kernels/common/flat_grid.h"
#include "kernels/common/offsets.h"
#include "kernels/common/types.h"

// The input's flipped axes have negative strides, which wrap around in `Index` and count back from `start`.
template <typename T, typename Index, int Rank>
kernel void flip(device T* out, device const T* in, constant Offsets<Index, Rank, 2>& offsets, constant ulong& start,
                 constant ulong& count, uint2 position [[thread_position_in_grid]]) {
  const Index i = flat_position<Index>(position);
  if (i >= Index(count)) return;
  const Located<Index, 2> located = locate(offsets, i);
  out[located.at[0]] = in[Index(Index(start) + located.at[1])];
}
