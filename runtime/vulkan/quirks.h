// What drivers do that they do not report. No other file looks at who made a driver.
#pragma once

#include <string_view>
#include <vector>

#include "format/target.h"
#include "runtime/vulkan/functions.h"

namespace ingot::vulkan {

struct Quirks {
  std::vector<format::DriverBug> bugs = {};   // the compiler works around these
  bool understates_allocation_limit = false;  // allocations past maxMemoryAllocationSize work
  bool graphics_queues_take_memory = false;   // on such a queue, a core has about half its threadgroup memory
  bool exact_division = false;                // float division and square roots are correctly rounded
  bool slow_matrices = false;                 // its cooperative matrices lose to plain arithmetic
};

// `driver_info` is Vulkan's driverInfo, as in "Mesa 22.3.6 (LLVM 15.0.6)".
Quirks find_quirks(VkDriverId driver, std::string_view driver_info, VkPhysicalDeviceType type);

}  // namespace ingot::vulkan
