#include "backend/engines/gemm/split_k.h"

#include <algorithm>

#include "backend/launch/launch.h"
#include "backend/tuning/profile.h"

namespace ingot {

SplitK split_k(int64_t k, int64_t splits) {
  constexpr int64_t kUnit = 64;
  const int64_t k_per_split = std::max<int64_t>(ceil_div(k, splits * kUnit), 1) * kUnit;
  return {.count = std::max<int64_t>(ceil_div(k, k_per_split), 1), .k_per_split = k_per_split};
}

SplitK split_k_to_fill(int64_t k, int64_t groups, int64_t min_k_per_split) {
  const DeviceProfile& profile = current_profile();
  const DeviceProfile::Gemm::SplitK& limits = profile.gemm.split_k;
  const int64_t max_splits = std::clamp<int64_t>(k / min_k_per_split, 1, limits.max_untiled_splits);
  return split_k(k, std::clamp<int64_t>(limits.untiled_groups_per_core * profile.cores / groups, 1, max_splits));
}

}  // namespace ingot
