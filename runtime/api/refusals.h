#pragma once

#include <string>
#include <vector>

#include "runtime/api.h"

namespace ingot {

// "NAME lacks ..." for each device that the drivers list and Ingot cannot use.
INGOT_API std::vector<std::string> refused_devices();

}  // namespace ingot
