#include "runtime/vulkan/quirks.h"

#include <algorithm>
#include <optional>
#include <sstream>
#include <string>

namespace ingot::vulkan {
namespace {

struct Release {
  int year = 0;
  int number = 0;

  auto operator<=>(const Release&) const = default;
};

// One that cannot be read counts as the oldest. Older lavapipes do not give theirs as driverVersion.
Release mesa_release(std::string_view driver_info) {
  std::istringstream text{std::string(driver_info)};
  std::string name;
  Release release;
  char dot = 0;
  return text >> name >> release.year >> dot >> release.number && name == "Mesa" ? release : Release{};
}

// A condition that is left out always holds.
struct Row {
  std::optional<VkDriverId> driver = {};
  std::optional<VkPhysicalDeviceType> type = {};
  std::optional<Release> before_mesa = {};
  Quirks quirks;
};

// The first row that matches applies.
std::vector<Row> table() {
  using enum format::DriverBug;
  return {
      {.driver = VK_DRIVER_ID_NVIDIA_PROPRIETARY,
       .quirks = {.bugs = {DroppedHalfRounding, MergedLongDivisions},
                  .understates_allocation_limit = true,
                  .graphics_queues_take_memory = true}},
      // 22.3 has the loop limit and 26.2 has not. Checking for it is harmless in the releases between.
      {.driver = VK_DRIVER_ID_MESA_LLVMPIPE,
       .before_mesa = Release{.year = 26, .number = 2},
       .quirks = {.bugs = {UnmaskedLoads, WideSubgroupBarriers, EarlyWorkgroupExit, ZeroDivisionFolding,
                           ClobberedLoopValues, LoopLimit},
                  .exact_division = true}},
      {.driver = VK_DRIVER_ID_MESA_LLVMPIPE,
       .quirks = {.bugs = {UnmaskedLoads, WideSubgroupBarriers, EarlyWorkgroupExit, ZeroDivisionFolding,
                           ClobberedLoopValues},
                  .exact_division = true}},
      // Most of these have no matrix units, and the driver emulates them.
      {.driver = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
       .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
       .quirks = {.bugs = {DroppedHalfRounding}, .slow_matrices = true}},
      // A driver on which nothing has run gets this workaround too: it is cheap, and the bug is silent.
      {.quirks = {.bugs = {DroppedHalfRounding}}},
  };
}

}  // namespace

Quirks find_quirks(VkDriverId driver, std::string_view driver_info, VkPhysicalDeviceType type) {
  const std::vector<Row> rows = table();
  const auto matches = [&](const Row& row) {
    return row.driver.value_or(driver) == driver && row.type.value_or(type) == type &&
           (!row.before_mesa || mesa_release(driver_info) < *row.before_mesa);
  };
  return std::ranges::find_if(rows, matches)->quirks;
}

}  // namespace ingot::vulkan
