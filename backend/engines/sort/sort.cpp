#include "backend/engines/sort/sort.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include <algorithm>

#include "backend/engines/reduce/scan.h"
#include "backend/launch/dtypes.h"
#include "backend/launch/teams.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

const KernelTemplate kTiles("sort/merge.metal", "sort_tiles");
const KernelTemplate kMerge("sort/merge.metal", "merge_runs");
const KernelTemplate kResults("sort/merge.metal", "sort_results");
const KernelTemplate kCountDigits("sort/radix.metal", "count_digits");
const KernelTemplate kRadixPass("sort/radix.metal", "radix_pass");
const KernelTemplate kSelectDigit("sort/select.metal", "select_digit");
const KernelTemplate kGatherSelected("sort/select.metal", "gather_selected");
const KernelTemplate kPick("sort/statistics.metal", "pick_statistic");

// A contiguous tensor, seen as rows.
struct Rows {
  Tensor values;
  int64_t count;
  int64_t length;
  Tensor labels;  // if defined, the indices to report in place of positions

  ScalarType dtype() const { return values.scalar_type(); }
  ScalarType key_dtype() const { return values.element_size() == 8 ? at::kUInt64 : at::kUInt32; }
  Tensor scratch(IntArrayRef shape, ScalarType dtype) const { return at::empty(shape, values.options().dtype(dtype)); }
};

// Room for the first `keep` of each row, contiguous.
struct Results {
  Tensor values;
  Tensor indices;
  int64_t keep;
};

Rows rows_of(std::string_view op, const Tensor& along_last) {
  const int64_t length = along_last.dim() == 0 ? 1 : along_last.size(-1);
  TORCH_CHECK(length <= INT32_MAX, op, ": the sorted dimension has ", length, " elements; the most is ", INT32_MAX);
  return {along_last.contiguous(), along_last.numel() / length, length, {}};
}

Tensor with_last(const Tensor& tensor, int64_t dim) {
  return !tensor.defined() || dim >= tensor.dim() - 1 ? tensor : tensor.movedim(dim, -1);
}

void merge_sort(const Rows& rows, bool descending, const Results& results) {
  Tensor entries = rows.scratch({rows.values.numel(), 2}, rows.key_dtype());
  int64_t run = std::min<int64_t>(next_power_of_two(rows.length), kSortTile);
  SortParams params{static_cast<uint64_t>(rows.count),
                    static_cast<uint64_t>(rows.length),
                    static_cast<uint64_t>(results.keep),
                    static_cast<uint64_t>(run),
                    static_cast<uint64_t>(ceil_div(rows.length, run)),
                    1,
                    descending};
  launch(kTiles(rows.dtype()), flat_grid(ceil_div(rows.count * ceil_div(rows.length, run), kSortTile / run)),
         reads(rows.values), writes(entries), params);

  Tensor merged = run < rows.length ? at::empty_like(entries) : Tensor();
  for (; run < rows.length; run *= 2) {
    const int64_t pairs = ceil_div(rows.length, 2 * run);
    const int64_t tiles = ceil_div(std::min(2 * run, results.keep), kSortTile);
    params.run = run;
    params.runs_per_row = pairs;
    params.tiles_per_run = static_cast<uint32_t>(tiles);
    launch(kMerge(rows.key_dtype()), flat_grid(rows.count * pairs * tiles), reads(entries), writes(merged), params);
    std::swap(entries, merged);
  }
  launch(kResults(bits_dtype(rows.dtype())), team_grid(rows.count * results.keep, 1), reads(rows.values),
         reads(rows.labels), reads(entries), writes(results.values), writes(results.indices), params);
}

void radix_sort(const Rows& rows, bool descending, const Results& results) {
  const int64_t tile = std::min<int64_t>(next_power_of_two(rows.length), kRadixTile);
  const int64_t tiles = ceil_div(rows.length, tile);
  const auto bits = static_cast<uint32_t>(8 * rows.values.element_size());
  const Grid grid = flat_grid(rows.count * tiles);
  const Tensor ends = tiles > 1 ? rows.scratch({rows.count, kDigits * tiles}, at::kInt) : Tensor();
  RadixParams params{static_cast<uint64_t>(rows.count),
                     static_cast<uint32_t>(rows.length),
                     static_cast<uint32_t>(results.keep),
                     static_cast<uint32_t>(tiles),
                     0,
                     0,
                     descending};
  Tensor keys;
  Tensor positions;
  while (params.high_bit < bits) {
    params.low_bit = params.high_bit;
    params.high_bit += tiles > 1 ? 8 : bits;
    if (tiles > 1) {
      launch(kCountDigits(rows.dtype()), grid, reads(rows.values), reads(keys), writes(ends), params);
      scan(kSum, ends, 1, ends);
    }
    const bool is_last = params.high_bit == bits;
    Tensor new_keys = is_last ? Tensor() : rows.scratch(rows.values.numel(), rows.key_dtype());
    Tensor new_positions = is_last ? Tensor() : rows.scratch(rows.values.numel(), at::kInt);
    launch(kRadixPass(rows.dtype(), tile / kTeamGroupSize), grid, reads(rows.values), reads(rows.labels), reads(keys),
           reads(positions), reads(ends), writes(new_keys), writes(new_positions),
           is_last ? writes(results.values) : Operand(), is_last ? writes(results.indices) : Operand(), params);
    keys = std::move(new_keys);
    positions = std::move(new_positions);
  }
}

void sort_rows(const Rows& rows, bool descending, const Results& results) {
  // A radix pass costs about as much as a merge, and there is one for each byte where there is a merge for each
  // doubling of the tile. The merge sort packs short rows, and its smaller tiles spread a small tensor over more of the
  // device.
  const bool fills_one_tile = rows.length > kSortTile / 2 && rows.length <= kRadixTile;
  const bool takes_fewer_passes = rows.length > int64_t{kSortTile} << rows.values.element_size();
  const bool by_radix =
      rows.values.numel() >= current_profile().sort.min_radix_elements && (fills_one_tile || takes_fewer_passes);
  (by_radix ? radix_sort : merge_sort)(rows, descending, results);
}

// If the results have room for more than the element that is picked, they get all that sort before it too, unsorted.
void radix_select(const Rows& rows, bool descending, Statistic statistic, int64_t nth, const Results& results) {
  constexpr int64_t kMaxChunks = 1024;  // of a row: each sums the counts of those before it
  const int64_t to_fill = rows.values.numel() * kTeamGroupSize / (2 * threads_to_fill());
  const DeviceProfile::Sort& limits = current_profile().sort;
  const int64_t wanted = std::max(std::clamp(to_fill, limits.min_select_chunk, limits.max_select_chunk),
                                  ceil_div(rows.length, kMaxChunks));
  const int64_t chunk_length = ceil_div(wanted, kSelectRound) * kSelectRound;
  const int64_t chunks = ceil_div(rows.length, chunk_length);
  const SelectParams params{
      {static_cast<uint64_t>(rows.count), static_cast<uint32_t>(rows.length), statistic, static_cast<uint32_t>(nth)},
      static_cast<uint32_t>(chunks),
      static_cast<uint32_t>(chunk_length),
      descending,
      results.keep > 1};

  const int64_t passes = rows.values.element_size();
  const Tensor counts = rows.scratch({passes, rows.count, kDigits + 1}, at::kInt).zero_();
  const Tensor progress = rows.scratch({passes, rows.count, 2}, at::kLong);
  const Tensor below = rows.scratch({rows.count, chunks, kDigits + 1}, at::kInt);
  const Grid grid = flat_grid(rows.count * chunks);
  for (uint32_t pass = 0; pass < passes; ++pass) {
    launch(kSelectDigit(rows.dtype()), grid, reads(rows.values), writes(counts), writes(progress), writes(below),
           params, pass);
  }
  launch(kGatherSelected(rows.dtype()), grid, reads(rows.values), reads(counts), writes(progress), reads(below),
         writes(results.values), writes(results.indices), params);
}

}  // namespace

void sort(std::string_view op, const Tensor& input, int64_t dim, bool descending, const Tensor& values,
          const Tensor& indices) {
  check_dtype(op, input.scalar_type(), kReals | kBools);
  if (indices.numel() == 0) return;
  dim = c10::maybe_wrap_dim(dim, input.dim());
  const int64_t keep = input.dim() == 0 ? 1 : indices.size(dim);
  Rows rows = rows_of(op, with_last(input, dim));
  if (rows.length > current_profile().sort.max_row_sorted_to_select && 4 * keep <= rows.length) {
    const Results first{rows.scratch({rows.count, keep}, rows.dtype()), rows.scratch({rows.count, keep}, at::kLong),
                        keep};
    radix_select(rows, descending, Statistic::Nth, keep - 1, first);
    rows = {first.values, rows.count, keep, first.indices};
  }
  // The values are read again at the end, when an output may have overwritten them.
  if (rows.values.is_alias_of(indices) || (values.defined() && rows.values.is_alias_of(values))) {
    rows.values = rows.values.clone();
  }
  const Dense dense_values = writes_dense(with_last(values, dim));
  const Dense dense_indices = writes_dense(with_last(indices, dim));
  sort_rows(rows, descending, {dense_values.tensor(), dense_indices.tensor(), keep});
  dense_values.write_back();
  dense_indices.write_back();
}

void select_statistic(std::string_view op, const Tensor& input, int64_t dim, Statistic statistic, int64_t nth,
                      const Tensor& values, const Tensor& indices) {
  if (indices.numel() == 0) return;
  const Rows rows = rows_of(op, with_last(input, c10::maybe_wrap_dim(dim, input.dim())));
  const Dense dense_values = writes_dense(values);
  const Dense dense_indices = writes_dense(indices);
  if (rows.length > current_profile().sort.max_row_sorted_to_select) {
    radix_select(rows, false, statistic, nth, {dense_values.tensor(), dense_indices.tensor(), 1});
  } else {
    const Results sorted{at::empty_like(rows.values), rows.scratch(rows.values.numel(), at::kLong), rows.length};
    sort_rows(rows, false, sorted);
    launch(kPick(rows.dtype()), team_grid(rows.count, 1), reads(sorted.values), reads(sorted.indices),
           dense_values.operand(), dense_indices.operand(),
           StatisticParams{static_cast<uint64_t>(rows.count), static_cast<uint32_t>(rows.length), statistic,
                           static_cast<uint32_t>(nth)});
  }
  dense_values.write_back();
  dense_indices.write_back();
}

}  // namespace ingot
