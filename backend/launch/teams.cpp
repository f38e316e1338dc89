#include "backend/launch/teams.h"

#include <algorithm>
#include <bit>

#include "backend/launch/planner.h"

namespace ingot {

bool is_cpu_device() {
  return current_properties().kind == DeviceKind::Cpu;
}

int64_t threads_to_fill() {
  return Planner::current().threads_to_fill;
}

int64_t next_power_of_two(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
}

uint32_t choose_team_size(int64_t teams, int64_t accesses) {
  return static_cast<uint32_t>(Planner::current().row_team_size(teams, accesses));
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
