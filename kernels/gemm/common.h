// What the matmul kernels share. Each has three slots, which are types: the loaders of `a` and `b` (matrix_loader.h),
// and the epilogue (epilogue.h). Each slot gets a buffer and a struct of parameters, whose types it names.
#pragma once

#include "kernels/gemm/addend.h"
#include "kernels/gemm/matrix_loader.h"
#include "kernels/gemm/matrix_writer.h"

// The tile of the result and the range of k that a threadgroup owns. Axis x of the grid counts tiles, and axis y
// matrices and their splits. If `Grouped`, there is only x.
template <uint BM, uint BN, bool Grouped>
struct WorkTile {
  uint row, column;
  uint row_end;
  uint batch, result;
  uint k_begin, k_end;

  WorkTile(uint2 group, constant MatmulParams& p, device const GroupRows* groups) {
    if constexpr (Grouped) {
      const uint columns = ceil_div(p.n, BN);
      const GroupRows own = groups[group.x / columns];
      row = own.row;
      column = group.x % columns * BN;
      row_end = own.row_end;
      batch = result = own.matrix;
      k_begin = own.k_begin;
      k_end = own.k_end;
      return;
    }
    row_end = p.m;
    // Threadgroup swizzle: going down bands of tiles, not along rows, lets concurrent groups share operands in cache.
    constexpr uint kBand = 8;
    const uint band_tiles = kBand * ceil_div(p.n, BN);
    const uint first = group.x / band_tiles * kBand;
    const uint height = min(kBand, ceil_div(p.m, BM) - first);
    row = (first + group.x % band_tiles % height) * BM;
    column = group.x % band_tiles / height * BN;
    result = group.y;
    batch = group.y / p.splits;
    k_begin = group.y % p.splits * p.k_per_split;
    k_end = min(p.k, k_begin + p.k_per_split);
  }

  bool is_unused() const { return Grouped && row_end == 0; }
};

// For a kernel with the template parameters Out, A, B, Epilogue and Grouped.
#define MATMUL_PARAMETERS                                                                            \
  device Out *c, device const typename A::Storage *a_data, device const typename B::Storage *b_data, \
      device const typename Epilogue::Storage *epilogue_data, constant MatmulParams &p,              \
      constant typename A::Params &a_params, constant typename B::Params &b_params,                  \
      constant typename Epilogue::Params &epilogue_params, device const GroupRows *group_rows,       \
      uint2 group [[threadgroup_position_in_grid]], uint thread_index [[thread_index_in_threadgroup]]
