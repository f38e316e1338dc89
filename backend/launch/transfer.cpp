#include "backend/launch/transfer.h"

#include <utility>

#include "backend/tuning/profile.h"

namespace ingot {

bool prefers_transfer(size_t bytes) {
  return std::cmp_greater_equal(bytes, current_profile().copy.min_transfer_bytes);
}

}  // namespace ingot
