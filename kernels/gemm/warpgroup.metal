// Matmul on WarpgroupTiles. The grid is one row of at most a threadgroup for each core.
#include "kernels/gemm/common.h"
#include "kernels/gemm/warpgroup_tiles.h"

// `IsA` says whether the matrices are `extent` x k or k x `extent`.
template <uint Extent, bool IsA, bool StartsAnywhere, typename T, bool RowMajor>
auto tile_source(DenseLoader<T, RowMajor, true> loader, device tensor_descriptor* descriptor, uint extent, uint k,
                 uint matrices) {
  const uint stride = RowMajor ? loader.strides.row : loader.strides.column;
  return BulkSource<T, Extent, IsA == RowMajor, StartsAnywhere>{loader.data, descriptor,          extent, k, matrices,
                                                                stride,      loader.strides.batch};
}

// With `BulkOut` the rows of `c` are whole, aligned packs, and the epilogue's inputs are the same for each.
template <typename Tiles, typename Out, typename A, typename B, typename Epilogue, bool Grouped, bool BulkOut>
[[max_total_threads_per_threadgroup(kWarpgroupGemmThreads)]] kernel void matmul_warpgroups(
    MATMUL_PARAMETERS, device tensor_descriptor* descriptors, constant uint& batch, constant uint& group_row_count,
    uint2 groups [[threadgroups_per_grid]]) {
  descriptors += group.x * kGroupDescriptors;
  const uint tiles = (Grouped ? group_row_count : ceil_div(p.m, Tiles::kBM)) * ceil_div(p.n, Tiles::kBN);
  const auto locate = [&](uint number) -> WarpgroupWork {
    const WorkTile<Tiles::kBM, Tiles::kBN, Grouped> tile(uint2(number % tiles, number / tiles), p, group_rows);
    return {tile.row, tile.column, tile.batch, tile.result, tile.k_begin, tile.k_end, tile.row_end};
  };
  const auto writer = [&](WarpgroupWork work) {
    return MatrixWriter<Out, Epilogue>{c, p, {epilogue_data, epilogue_params}, work.matrix, work.result, work.row_end};
  };
  const auto sink = [&] {
    if constexpr (BulkOut && kFillsPanels<Tiles, Out>) {
      return bulk_sink<false>(
          BulkTarget<Out, 3>{c, descriptors + 2, {p.n, p.m, batch * p.splits}, {p.c.row, p.c.batch}},
          Epilogue(epilogue_data, epilogue_params),
          [&](WarpgroupWork work, uint column) { return writer(work).template prefetch<2>(0, column); },
          [](WarpgroupWork work, uint row, uint column) { return Corner<3>{{column, row, work.result}}; });
    } else {
      return fragment_sink<Out>(
          [&](WarpgroupWork work, uint offset) {
            return writer(work).template prefetch<1>(work.row, work.column + offset);
          },
          [&](WarpgroupWork work, auto fragment) { writer(work).write(fragment); });
    }
  };
  Tiles::multiply(tile_source<Tiles::kBM, true, Grouped>(A(a_data, a_params, 0), descriptors, p.m, p.k, batch),
                  tile_source<Tiles::kBN, false, false>(B(b_data, b_params, 0), descriptors + 1, p.n, p.k, batch),
                  sink(), locate, Grouped ? tiles : tiles * batch * p.splits, group.x, groups.x, thread_index);
}
