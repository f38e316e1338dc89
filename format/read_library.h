// Libraries come from users' disks, so their fields are checked as well as their checksum.
#pragma once

#include <algorithm>

#include "format/archive.h"
#include "format/library.h"

namespace ingot::format {

inline Library read_library(std::string_view bytes) {
  Library library = deserialize<Library>(bytes);
  const auto is_valid_parameter = [](const Parameter& parameter) {
    return parameter.space <= Space::Threadgroup && parameter.scalar <= Scalar::Double;
  };
  const auto is_valid_kernel = [&](const Signature& kernel) {
    return std::ranges::all_of(kernel.parameters, is_valid_parameter);
  };
  const auto is_valid_constant = [](const FunctionConstant& constant) { return constant.scalar <= Scalar::Double; };
  if (!std::ranges::all_of(library.kernels, is_valid_kernel) ||
      !std::ranges::all_of(library.constants, is_valid_constant)) {
    throw FormatError("the file is damaged: it names a type that does not exist");
  }
  return library;
}

}  // namespace ingot::format
