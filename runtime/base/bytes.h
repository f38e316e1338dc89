#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>

namespace ingot::detail {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

// `alignment` is a power of two.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

inline std::string describe_bytes(uint64_t bytes) {
  if (bytes < kKiB) return std::to_string(bytes) + " bytes";
  const uint64_t unit = bytes < kMiB ? kKiB : (bytes < kGiB ? kMiB : kGiB);
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.2f", static_cast<double>(bytes) / static_cast<double>(unit));
  return std::string(text.data()) + (unit == kKiB ? " KiB" : (unit == kMiB ? " MiB" : " GiB"));
}

}  // namespace ingot::detail
