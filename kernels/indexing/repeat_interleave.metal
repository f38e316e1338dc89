#include "kernels/common/flat_grid.h"
#include "kernels/common/search.h"
#include "kernels/common/types.h"
#include "kernels/device_error.h"

// `ends` is the running total of the repeats. There is a thread for each repeat and for each output.
template <typename T, typename Index>
kernel void repeat_interleave(device T* out, device const long* ends, constant Index& count, constant Index& total,
                              device ErrorSink* errors, uint2 position [[thread_position_in_grid]]) {
  const Index id = flat_position<Index>(position);
  if (id < count) {
    const long repeats = ends[id] - (id > 0 ? ends[id - 1] : 0);
    if (repeats < 0) report_error(errors, ErrorCode::ValueOutOfRange, repeats, 0, total);
    if (id + 1 == count && ends[id] != long(total)) {
      report_error(errors, ErrorCode::ValueOutOfRange, total, ends[id], ends[id]);
    }
  }
  if (id < total) out[id] = partition_point<Index>(0, count - 1, [&](Index i) { return ends[i] <= long(id); });
}
