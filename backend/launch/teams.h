// The host's side of kernels/common/team.h: how many threads share a piece of work, and the grid that holds them.
#pragma once

#include "backend/launch/launch.h"
#include "kernels/common/team.h"

namespace ingot {

inline constexpr int64_t kWidestAccess = 16;  // bytes

bool is_cpu_device();

// How many threads keep the current device busy.
int64_t threads_to_fill();

int64_t next_power_of_two(int64_t n);

// For `teams` teams that each make `accesses` accesses.
uint32_t choose_team_size(int64_t teams, int64_t accesses);

// For kernels that number their threadgroups with flat_group().
Grid flat_grid(int64_t groups, int64_t depth = 1);

inline Grid team_grid(int64_t teams, int64_t team_size, int64_t depth = 1) {
  return flat_grid(ceil_div(teams, kTeamGroupSize / team_size), depth);
}

// How many elements of each of these contiguous tensors one access can move: the most, or 1 if any is misaligned.
// Undefined ones are skipped.
int64_t pack_width(std::initializer_list<std::reference_wrapper<const Tensor>> tensors);

}  // namespace ingot
