#include "backend/launch/rows.h"

#include <algorithm>

#include "backend/tuning/profile.h"

namespace ingot {

RowLaunch plan_rows(const RowShape& shape, int64_t width) {
  uint32_t team_size = 1;
  if (shape.inner == 1) {
    team_size = choose_team_size(shape.rows(), ceil_div(shape.length, width));
  } else {
    // Adjacent rows are adjacent in memory, so teams of one read best, if there are enough of them.
    width = 1;
    constexpr int64_t kMaxPerThread = 4096;  // a longer serial sum loses accuracy
    const int64_t min_per_thread = current_profile().teams.min_strided_accesses;
    const int64_t wanted = std::clamp(threads_to_fill() / std::max<int64_t>(shape.rows(), 1),
                                      shape.length / kMaxPerThread, shape.length / min_per_thread);
    team_size = static_cast<uint32_t>(std::min<int64_t>(next_power_of_two(wanted), kTeamGroupSize));
  }
  const RowParams params{static_cast<uint64_t>(shape.rows()), static_cast<uint64_t>(shape.length),
                         static_cast<uint64_t>(shape.inner), team_size};
  return {width, params, team_grid(shape.rows(), team_size)};
}

}  // namespace ingot
