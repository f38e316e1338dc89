// A CSR matrix times a dense one. A team takes a row of the result, and each member some of its columns.
#include "kernels/common/complex.h"
#include "kernels/common/team.h"
#include "kernels/device_error.h"
#include "kernels/sparse/product_params.h"

template <typename T, typename Index, int Width>
kernel void sparse_product(device T* out, device const Index* starts, device const Index* columns,
                           device const T* values, device const T* dense, constant SparseProductParams& params,
                           device ErrorSink* errors, uint3 group [[threadgroup_position_in_grid]],
                           uint tid [[thread_index_in_threadgroup]]) {
  const Team<ulong> team = join_team<ulong>(params.team_size, group, tid);
  if (team.index >= params.rows) return;
  Index first = starts[team.index], end = starts[team.index + 1];
  if (first < 0 || first > end || ulong(end) > params.entries) {
    report_error(errors, ErrorCode::ValueOutOfRange, first < 0 ? first : end, max(first, Index(0)), params.entries);
    first = end = 0;
  }

  constexpr int kLoads = 4;  // in flight at once
  bool is_valid = true;
  Index invalid = 0;
  for (ulong pack = team.member; pack < params.packs; pack += team.size) {
    Pack<opmath_t<T>, Width> sums{};
    for (Index entry = first; entry < end; entry += kLoads) {
      Pack<T, Width> terms[kLoads] = {};
      T factors[kLoads] = {};
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        const Index column = columns[min(entry + i, end - 1)];
        if (ulong(column) >= params.depth) {
          is_valid = false;
          invalid = column;
        } else if (entry + i < end) {
          factors[i] = values[entry + i];
          terms[i] = load_pack<Width>(dense + (column * params.packs + pack) * Width);
        }
      }
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
#pragma unroll
        for (int k = 0; k < Width; ++k) sums.v[k] += widen(factors[i]) * widen(terms[i].v[k]);
      }
    }
    store_pack(out + (team.index * params.packs + pack) * Width, cast_pack<T>(sums));
  }
  if (!is_valid) report_error(errors, ErrorCode::IndexOutOfRange, invalid, params.depth, 1);
}
