// Matmul through tiles in threadgroup memory.
#include "kernels/gemm/epilogue.h"
#include "kernels/gemm/matrix_reader.h"
#include "kernels/gemm/plain_tiles.h"
#include "kernels/gemm/simdgroup_tiles.h"

template <typename Tiles, typename T, typename Out, bool ARowMajor, bool BRowMajor, bool AWide, bool BWide>
kernel void matmul_tiled(MATMUL_PARAMETERS) {
  using A = ReaderFor<Tiles, T, Tiles::kRows, AWide, ARowMajor>;
  using B = ReaderFor<Tiles, T, Tiles::kColumns, BWide, !BRowMajor>;
  threadgroup typename Tiles::template Memory<A, B> memory;
  const Part<Tiles::kRows, Tiles::kColumns> part(group, p);
  const uint depth = part.k_end - part.k_begin;
  A left(element(a, p.a, part.batch, part.row, part.k_begin), ARowMajor ? p.a.row : p.a.column, p.m - part.row, depth,
         thread_index);
  B right(element(b, p.b, part.batch, part.k_begin, part.column), BRowMajor ? p.b.row : p.b.column, p.n - part.column,
          depth, thread_index);
  const Epilogue<T, Out> epilogue{c, addend, p, alpha, beta, part.batch, part.result};
  Tiles::multiply(memory, left, right, left.walk.steps(), thread_index, uint2(part.column, part.row),
                  [&](auto runs) { epilogue.write(runs); });
}
