// Adds up, in a fixed order, the parts of a convolution whose sums were split, and lays them out as the result is.
#include "kernels/common/numeric.h"
#include "kernels/common/offsets.h"
#include "kernels/common/team.h"
#include "kernels/conv/params.h"

// The offsets are those of the first part, the result and the bias.
template <typename T, typename Index, int Rank>
kernel void convolution_join(device T* out, device const opmath_t<T>* partials, device const T* bias,
                             constant JoinParams<Index>& p, constant Offsets<Index, Rank, 3>& offsets,
                             uint3 group [[threadgroup_position_in_grid]], uint tid [[thread_index_in_threadgroup]]) {
  using Sum = opmath_t<T>;
  const Team<Index> team = join_team<Index>(p.lanes, group, tid);
  if (team.index >= p.count) return;
  const Located<Index, 3> element = locate(offsets, team.index);
  Sum sum = 0;
#pragma unroll 4
  for (Index split = team.member; split < p.splits; split += team.size) {
    sum += partials[element.at[0] + split * p.split_stride];
  }
  sum = lanes_reduce(sum, team.size, [](Sum a, Sum b) { return Sum(a + b); });
  if (team.member == 0) out[element.at[1]] = cast<T>(bias ? sum + cast<Sum>(bias[element.at[2]]) : sum);
}
