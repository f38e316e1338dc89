#pragma once

#include <cstddef>
#include <string>

namespace ingot {

// Errors in a layout of the caller's, such as PyTorch's c10::metal::ErrorMessages. The log starts as zeros, and holds
// an error once its first four bytes are not zero.
struct ErrorLog {
  size_t size;
  std::string (*describe)(const std::byte* contents);
};

}  // namespace ingot
