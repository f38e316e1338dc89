#include "backend/engines/reduce/scan.h"

#include <algorithm>

#include "backend/engines/reduce/pass.h"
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

// Contiguous tensors of one shape. With `merges`, the input and the output hold the reducer's accumulators.
struct ScanOperands {
  RowShape shape;
  const Tensor& input;
  const Tensor& output;
  const Tensor& indices;
  bool merges;
};

void scan_dense(const TypedReducer& reducer, const ScanOperands& operands);

// The scanned accumulators of all chunks but the last, which alone may be short.
Tensor carries_of(const TypedReducer& reducer, const ScanOperands& operands, int64_t chunks, int64_t chunk_length) {
  const RowShape& shape = operands.shape;
  const RowShape carried{.outer = shape.outer, .length = chunks - 1, .inner = shape.inner};
  const Tensor carries = reducer.empty_accumulators(carried.rows() * carried.length, operands.input);
  // The strides are those of the input, the carries, and the index at which a chunk starts.
  const Axes kept{{shape.inner, {1, 1, 0}},
                  {carried.length, {chunk_length * shape.inner, shape.inner, operands.merges ? 0 : chunk_length}},
                  {shape.outer, {shape.length * shape.inner, carried.length * shape.inner, 0}}};
  const auto kind = operands.merges ? ReduceLoader::Kind::Accumulators : ReduceLoader::Kind::Elements;
  run_reduction(reducer, {kind, operands.input}, {ReduceEpilogue::Kind::Accumulators, carries},
                {.kept = kept, .reduced = {{chunk_length, {shape.inner}}}});
  if (carried.length > 1) {
    scan_dense(reducer, {.shape = carried, .input = carries, .output = carries, .indices = Tensor(), .merges = true});
  }
  return carries;
}

int64_t choose_width(const ScanOperands& operands) {
  const int64_t inner = operands.shape.inner;
  if (operands.merges || pack_width({operands.indices}) == 1) return 1;
  const int64_t width = std::min<int64_t>(pack_width({operands.input, operands.output}), inner == 1 ? 8 : 4);
  return inner == 1 || inner % width == 0 ? width : 1;
}

void scan_dense(const TypedReducer& reducer, const ScanOperands& operands) {
  const RowShape& shape = operands.shape;
  const bool along_rows = shape.inner == 1;
  const int64_t width = choose_width(operands);
  const int64_t team_size = along_rows ? std::min(next_power_of_two(ceil_div(shape.length, width)), simd_width()) : 1;
  const int64_t lines = along_rows ? shape.outer : shape.rows() / width;
  const int64_t step = along_rows ? team_size * width : 1;
  const int64_t chunk_length =
      std::min(shape.length, step * choose_rounds_per_chunk(lines * team_size, ceil_div(shape.length, step)));
  const int64_t chunks = ceil_div(shape.length, chunk_length);

  const Tensor carries = chunks > 1 ? carries_of(reducer, operands, chunks, chunk_length) : Tensor();
  const ScanParams params{.workers = static_cast<uint64_t>(lines * chunks),
                          .length = static_cast<uint64_t>(shape.length),
                          .inner = static_cast<uint64_t>(shape.inner),
                          .chunk_length = static_cast<uint64_t>(chunk_length),
                          .chunks = static_cast<uint32_t>(chunks),
                          .team_size = static_cast<uint32_t>(team_size)};
  launch((along_rows ? kRows : kColumns)(reducer.functor, reducer.input, operands.merges, width, shape.index_type()),
         team_grid(lines * chunks, team_size), reads(operands.input), writes(operands.output), writes(operands.indices),
         reads(carries), params);
}

}  // namespace

void scan(const Reducer& reducer, const Tensor& input, int64_t dim, const Tensor& result, const Tensor& indices) {
  check_dtype(reducer.op, input.scalar_type(), reducer.dtypes);
  if (input.numel() == 0) return;
  const Dense source = reads_dense(input);
  const Dense target = writes_dense(result);
  const Dense picked = writes_dense(indices);
  scan_dense({.functor = reducer.functor, .input = input.scalar_type(), .result = input.scalar_type()},
             {.shape = RowShape::along(input, dim),
              .input = source.tensor(),
              .output = target.tensor(),
              .indices = picked.tensor(),
              .merges = false});
  target.write_back();
  picked.write_back();
}

}  // namespace ingot
