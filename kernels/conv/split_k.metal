// The reduction of split-K: adds up partial results in a fixed order, applies the epilogue, and stores in the result's
// layout.
#include "kernels/common/numeric.h"
#include "kernels/common/offsets.h"
#include "kernels/common/team.h"
#include "kernels/conv/bias.h"

// The offsets are those of the first partial result and of the result, and the output channel.
template <typename T, typename Epilogue, typename Index, int Rank>
kernel void convolution_reduce_splits(device T* out, device const opmath_t<T>* partials,
                                      device const typename Epilogue::Storage* epilogue_data,
                                      constant ReduceSplitsParams<Index>& p, constant Offsets<Index, Rank, 3>& offsets,
                                      constant typename Epilogue::Params& epilogue_params,
                                      uint3 group [[threadgroup_position_in_grid]],
                                      uint tid [[thread_index_in_threadgroup]]) {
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
  const Epilogue epilogue(epilogue_data, epilogue_params);
  if (team.member == 0) out[element.at[1]] = cast<T>(apply_to_one(epilogue, element.at[2], sum));
}
