// Matmul through tiles in threadgroup memory. `Tiles` is the main loop: SimdgroupTiles or PlainTiles.
#include "kernels/gemm/common.h"
#include "kernels/gemm/plain_tiles.h"
#include "kernels/gemm/scaled_half_tiles.h"
#include "kernels/gemm/simdgroup_tiles.h"

template <typename Tiles, typename Out, typename A, typename B, typename Epilogue, bool Grouped>
kernel void matmul_tiled(MATMUL_PARAMETERS) {
  const WorkTile<Tiles::kBM, Tiles::kBN, Grouped> tile(group, p, group_rows);
  if (tile.is_unused()) return;
  const A a(a_data, a_params, tile.batch);
  const B b(b_data, b_params, tile.batch);
  const uint k = tile.k_end - tile.k_begin;
  auto left = a.template tile_loader<Tiles, true>(a.at(tile.row, tile.k_begin), p.m - tile.row, k, thread_index);
  auto right =
      b.template tile_loader<Tiles, false>(b.at(tile.k_begin, tile.column), p.n - tile.column, k, thread_index);
  threadgroup typename Tiles::template Memory<decltype(left), decltype(right)> memory;
  const MatrixWriter<Out, Epilogue> writer{c,          p,           {epilogue_data, epilogue_params},
                                           tile.batch, tile.result, tile.row_end};
  Tiles::multiply(memory, left, right, k_steps(k, Tiles::kBK), thread_index, uint2(tile.column, tile.row),
                  [&](auto fragment) { writer.write(fragment); });
}
