// Lays out the tiles of a grouped product, from the offsets at which its groups end.
#include "kernels/common/numeric.h"
#include "kernels/device_error.h"
#include "kernels/gemm/params.h"

// A thread for each GroupRows. An offset that falls, or passes the end, is reported and then clamped.
kernel void list_group_rows(device GroupRows* list, device const int* offsets, constant GroupParams& p,
                            device ErrorSink* errors, uint index [[thread_position_in_grid]]) {
  const uint limit = p.cuts_k ? p.k : p.m;
  GroupRows own{};
  uint first_tile = 0, begin = 0;
  // Rows past the last offset make one more group, whose sums are empty.
  for (uint group = 0; group < p.groups + !p.cuts_k; ++group) {
    const bool is_rest = group == p.groups;
    const int offset = is_rest ? limit : offsets[group];
    const uint end = clamp(offset, int(begin), int(limit));
    if (index == 0 && int(end) != offset) report_error(errors, ErrorCode::ValueOutOfRange, offset, begin, limit);
    const uint tiles = ceil_div(p.cuts_k ? p.m : end - begin, p.tile_rows);
    if (index - first_tile < tiles) {
      const uint row = (index - first_tile) * p.tile_rows;
      own = p.cuts_k ? GroupRows{group, row, p.m, begin, end}
                     : GroupRows{is_rest ? 0 : group, begin + row, end, 0, is_rest ? 0 : p.k};
    }
    first_tile += tiles;
    begin = end;
  }
  list[index] = own;
}
