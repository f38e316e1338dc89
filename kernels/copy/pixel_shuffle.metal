#include "kernels/common/flat_grid.h"
#include "kernels/common/offsets.h"
#include "kernels/common/types.h"
#include "kernels/copy/pixel_shuffle_params.h"

// A row of the output interleaves rows of `factor` channels; `rows` locates the first of them. A thread gathers N
// neighbours of the output, so a SIMD group reads a contiguous piece of each channel and writes a contiguous one.
template <typename T, typename Index, int Rank, int N>
kernel void pixel_shuffle(device T* out, device const T* in, constant PixelShuffleParams<Index>& params,
                          constant Offsets<Index, Rank, 1>& rows, uint2 position [[thread_position_in_grid]]) {
  const Index id = flat_position<Index>(position);
  if (id >= params.threads) return;
  const Division<Index> pack = divide_by<Index>(id, params.packs);
  const Index row = locate(rows, pack.quotient).at[0];
  Pack<T, N> values;
#pragma unroll
  for (int k = 0; k < N; ++k) {
    const Division<Index> x = divide_by<Index>(pack.remainder * N + k, params.factor);
    values.v[k] = in[row + x.quotient * params.x_stride + x.remainder * params.channel_stride];
  }
  store_pack<N>(out + id * N, values);
}
