// Include this from .cpp files alone, so that a new field of the profile rebuilds little.
#pragma once

#include "backend/device/context.h"
#include "runtime/device/device_profile.h"

namespace ingot {

inline const DeviceProfile& current_profile() {
  return device_profile(current_device().index());
}

}  // namespace ingot
