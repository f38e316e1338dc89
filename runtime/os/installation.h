// Where the files that come with libingot.so are. A build tree and an installed package are laid out alike.
#pragma once

#include <filesystem>

#include "runtime/os/platform.h"

namespace ingot::detail {

inline const std::filesystem::path& installation_root() {
  static const auto* root = new std::filesystem::path(platform::own_library().parent_path());
  return *root;
}

inline std::filesystem::path compiler_directory() {
  return installation_root() / "ingotc";
}

inline std::filesystem::path kernels_directory() {
  return installation_root() / "kernels";
}

}  // namespace ingot::detail
