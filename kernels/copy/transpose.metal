// A copy through a square tile in threadgroup memory, so that it reads along the source's rows and writes along the
// destination's. A width above 1 promises aligned rows, whose length it divides.

#include "kernels/common/offsets.h"
#include "kernels/common/team.h"
#include "kernels/common/types.h"
#include "kernels/copy/transpose_params.h"

template <typename In, typename Out, int Side, int InWidth, int OutWidth, typename Index, int Rank>
kernel void transposing_copy(device const In* source, device Out* destination, constant TransposeParams<Index>& params,
                             constant Offsets<Index, Rank, 2>& batches, uint3 group [[threadgroup_position_in_grid]],
                             uint tid [[thread_index_in_threadgroup]]) {
  // Rows lie an odd number of words apart, so that reading a column causes no bank conflicts.
  threadgroup Out tile[Side][Side + (sizeof(Out) < 4 ? 4 / sizeof(Out) : 1)];
  const Index number = flat_group<Index>(group);
  if (number >= params.tiles) return;
  const Division<Index> across = divide_by<Index>(number, params.tiles_x);
  const Division<Index> down = divide_by<Index>(across.quotient, params.tiles_y);
  const Located<Index, 2> bases = locate(batches, down.quotient);
  const Index left = across.remainder * Side;
  const Index top = down.remainder * Side;
  const uint width = min(Index(params.size_x - left), Index(Side));
  const uint height = min(Index(params.size_y - top), Index(Side));
  source += bases.at[1] + left * params.source_stride_x + top;
  destination += bases.at[0] + top * params.destination_stride_y + left;

  constexpr int kReads = Side * Side / InWidth / kTeamGroupSize;
  constexpr int kReadRows = Side / kReads;
  const uint read_x = tid / (Side / InWidth);
  const uint read_y = tid % (Side / InWidth) * InWidth;
  Pack<In, InWidth> packs[kReads];
#pragma unroll
  for (int i = 0; i < kReads; ++i) {
    // Places past the edge repeat the last one, so that no load waits for a branch.
    const uint x = min(read_x + i * kReadRows, width - 1);
    packs[i] = load_pack<InWidth>(source + x * params.source_stride_x + min(read_y, height - InWidth));
  }
#pragma unroll
  for (int i = 0; i < kReads; ++i) {
#pragma unroll
    for (int k = 0; k < InWidth; ++k) tile[read_x + i * kReadRows][read_y + k] = cast<Out>(packs[i].v[k]);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  constexpr int kWrites = Side * Side / OutWidth / kTeamGroupSize;
  const uint write_x = tid % (Side / OutWidth) * OutWidth;
#pragma unroll
  for (int i = 0; i < kWrites; ++i) {
    const uint y = tid / (Side / OutWidth) + i * (Side / kWrites);
    Pack<Out, OutWidth> pack;
#pragma unroll
    for (int k = 0; k < OutWidth; ++k) pack.v[k] = tile[write_x + k][y];
    if (write_x < width && y < height) {
      store_pack<OutWidth>(destination + y * params.destination_stride_y + write_x, pack);
    }
  }
}
