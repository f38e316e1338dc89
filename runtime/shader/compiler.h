// Runs ingotc as a child process, unless the disk cache already holds the answer.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "format/kernel.h"
#include "format/library.h"
#include "runtime/compile_options.h"

namespace ingot::detail {

// Metal source or a serialized format::Library, in `bytes` or, if it is set, in `file`.
struct CompilerInput {
  std::string bytes;
  std::filesystem::path file;
  CompileOptions options;
};

format::Library compile_library(const CompilerInput& input);
// `arguments` are ingotc's: -k, --target and so on.
format::Kernel compile_kernel(const CompilerInput& input, const std::vector<std::string>& arguments);
std::optional<format::Kernel> cached_kernel(const CompilerInput& input, const std::vector<std::string>& arguments);

}  // namespace ingot::detail
