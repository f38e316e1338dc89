#include "backend/engines/reduce/scan.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "backend/launch/rows.h"
#include "kernels/reduce/scan_params.h"

namespace ingot {
namespace {

const KernelTemplate kRows("reduce/scan.metal", "scan_rows");
const KernelTemplate kColumns("reduce/scan.metal", "scan_columns");

// Cutting an axis costs two more launches and a second read of the input, so it is done only when `threads`, which
// each take `rounds` steps, would leave the device idle.
int64_t choose_rounds_per_chunk(int64_t threads, int64_t rounds) {
  constexpr int64_t kMinRounds = 16;
  constexpr int64_t kMaxRounds = 16384;
  if (2 * threads >= threads_to_fill() || rounds <= 4 * kMinRounds) return std::min(rounds, kMaxRounds);
  return std::clamp(ceil_div(rounds, ceil_div(4 * threads_to_fill(), threads)), kMinRounds, kMaxRounds);
}

struct Carries {
  Tensor totals;
  Tensor indices;
};

// The scanned totals of all chunks but the last, which alone may be short.
Carries carries_of(const Reducer& reducer, const Tensor& input, const RowShape& shape, int64_t chunks,
                   int64_t chunk_length, bool picks) {
  const ScalarType dtype = input.scalar_type();
  const ScalarType total = at::isIntegralType(dtype, true) ? at::kLong : at::toOpMathType(dtype);
  const Tensor whole = input.as_strided({shape.outer, chunks - 1, chunk_length, shape.inner},
                                        {shape.length * shape.inner, chunk_length * shape.inner, shape.inner, 1});
  const Tensor totals = at::empty({shape.outer, chunks - 1, shape.inner}, input.options().dtype(picks ? dtype : total));
  if (!picks) {
    reduce(reducer, whole, DimSet().set(2), totals);
    if (chunks > 2) scan(reducer, totals, 1, totals);
    return {totals, {}};
  }
  const Tensor within_chunk = at::empty_like(totals, at::kLong);
  const Tensor chunk = at::empty_like(within_chunk);
  reduce(reducer, whole, DimSet().set(2), within_chunk, totals);
  scan(reducer, totals, 1, totals, chunk);
  return {totals, within_chunk.gather(1, chunk).add_(chunk, chunk_length)};
}

}  // namespace

void scan(const Reducer& reducer, const Tensor& input, int64_t dim, const Tensor& result, const Tensor& indices) {
  check_dtype(reducer.op, input.scalar_type(), reducer.dtypes);
  if (input.numel() == 0) return;
  const Dense source = reads_dense(input);
  const Dense target = writes_dense(result);
  const Dense picked = writes_dense(indices);
  const RowShape shape = RowShape::along(input, dim);
  const bool along_rows = shape.inner == 1;

  int64_t width = std::min<int64_t>(pack_width({source.tensor(), target.tensor()}), along_rows ? 8 : 4);
  if ((!along_rows && shape.inner % width != 0) || pack_width({picked.tensor()}) == 1) width = 1;
  const int64_t team_size = along_rows ? std::min(next_power_of_two(ceil_div(shape.length, width)), simd_width()) : 1;
  const int64_t lines = along_rows ? shape.outer : shape.rows() / width;
  const int64_t step = along_rows ? team_size * width : 1;
  const int64_t chunk_length =
      std::min(shape.length, step * choose_rounds_per_chunk(lines * team_size, ceil_div(shape.length, step)));
  const int64_t chunks = ceil_div(shape.length, chunk_length);

  const Carries carries =
      chunks > 1 ? carries_of(reducer, source.tensor(), shape, chunks, chunk_length, indices.defined()) : Carries{};
  const ScanParams params{static_cast<uint64_t>(lines * chunks), static_cast<uint64_t>(shape.length),
                          static_cast<uint64_t>(shape.inner),    static_cast<uint64_t>(chunk_length),
                          static_cast<uint32_t>(chunks),         static_cast<uint32_t>(team_size)};
  launch((along_rows ? kRows : kColumns)(reducer.functor, input.scalar_type(), width, shape.index_type()),
         team_grid(lines * chunks, team_size), source, target, picked, reads(carries.totals), reads(carries.indices),
         params);
}

}  // namespace ingot
