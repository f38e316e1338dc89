#include "runtime/shader/library_source.h"

#include <algorithm>

#include "format/archive.h"
#include "runtime/os/disk_cache.h"
#include "runtime/os/installation.h"
#include "runtime/os/settings.h"
#include "runtime/shader/common_kernels.h"

namespace ingot::detail {

std::shared_ptr<LibrarySource> LibrarySource::builtin(std::string_view file, CompileOptions options) {
  CompilerInput input{.file = kernels_directory() / file, .options = std::move(options)};
  return std::make_shared<LibrarySource>(std::move(input), /*builtin=*/true);
}

const format::Library& LibrarySource::contents() {
  const std::lock_guard lock(mutex_);
  if (!parsed_) {
    auto parsed = std::make_unique<Parsed>();
    parsed->contents = compile_library(input);
    parsed->input.bytes = format::serialize(parsed->contents);
    parsed_ = std::move(parsed);
  }
  return parsed_->contents;
}

std::vector<std::string> LibrarySource::arguments_for(std::string_view kernel,
                                                      const FunctionConstants& constants) const {
  std::vector<std::string> arguments = {"-k", std::string(kernel)};
  if (is_builtin) arguments.emplace_back("--portable");
  if (input.options.checked || (!is_builtin && debug_options().checked)) arguments.emplace_back("--checked");
  for (const auto& [index, bytes] : constants.values()) {
    arguments.insert(arguments.end(), {"--constant", std::to_string(index) + "=" + to_hex(bytes)});
  }
  return arguments;
}

// Starting from the parsed library saves parsing again, and gives the kernel that was checked even if an included file
// has changed since.
const CompilerInput& LibrarySource::input_for(std::string_view kernel) {
  const std::lock_guard lock(mutex_);
  const auto named = [&](const format::Signature& signature) { return signature.name == kernel; };
  return parsed_ && std::ranges::any_of(parsed_->contents.kernels, named) ? parsed_->input : input;
}

format::Kernel LibrarySource::compile(std::string_view kernel, const std::vector<std::string>& arguments) {
  const CompilerInput& chosen = input_for(kernel);
  if (is_builtin && !input.file.empty()) {
    if (auto cached = cached_kernel(chosen, arguments)) return std::move(*cached);
    warm_common_kernels(arguments);
  }
  return compile_kernel(chosen, arguments);
}

}  // namespace ingot::detail
