#include "backend/launch/teams.h"

#include <algorithm>
#include <bit>

namespace ingot {

bool is_cpu_device() {
  return current_properties().kind == DeviceKind::Cpu;
}

int64_t threads_to_fill() {
  constexpr int64_t kThreadsPerUnit = 1024;
  constexpr int64_t kUnitsIfUnknown = 128;
  if (is_cpu_device()) return kThreadsPerUnit;
  const int64_t units = current_properties().compute_units;
  return kThreadsPerUnit * (units > 0 ? units : kUnitsIfUnknown);
}

int64_t next_power_of_two(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
}

uint32_t choose_team_size(int64_t teams, int64_t accesses) {
  // A team that outgrows a SIMD group needs barriers, which a CPU pays for dearly. On a GPU, large teams keep few
  // rows in flight, and so in the cache.
  const int64_t most_per_thread = is_cpu_device() ? 256 : 8;
  const int64_t fill = threads_to_fill();
  int64_t size = std::min(next_power_of_two(accesses), simd_width());
  while (size < kTeamGroupSize && accesses > size * (teams * size < fill ? 2 : most_per_thread)) size *= 2;
  return static_cast<uint32_t>(size);
}

Grid flat_grid(int64_t groups, int64_t depth) {
  return threadgroups({std::min<int64_t>(groups, kTeamGridWidth), ceil_div(groups, kTeamGridWidth), depth},
                      int64_t{kTeamGroupSize});
}

int64_t pack_width(std::initializer_list<std::reference_wrapper<const Tensor>> tensors) {
  int64_t width = kWidestAccess;
  for (const Tensor& tensor : tensors) {
    if (tensor.defined()) width = std::min(width, kWidestAccess / tensor.element_size());
  }
  const bool aligned = std::ranges::all_of(tensors, [width](const Tensor& tensor) {
    return !tensor.defined() || is_aligned(tensor, width * tensor.element_size());
  });
  return aligned ? width : 1;
}

}  // namespace ingot
