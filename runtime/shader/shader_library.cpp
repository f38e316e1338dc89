#include "runtime/shader_library.h"

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "format/archive.h"
#include "runtime/error.h"
#include "runtime/os/installation.h"
#include "runtime/os/process.h"
#include "runtime/os/settings.h"
#include "runtime/shader/common_kernels.h"
#include "runtime/shader/disk_cache.h"
#include "runtime/shader/kernel_state.h"

namespace ingot {

struct ShaderLibrary::State {
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  struct Checked {
    format::Library contents;
    detail::CompilerInput input;
  };

  Kernel& find_or_add(std::string_view key, std::string_view name, const FunctionConstants& constants) {
    detail::require_not_forked();
    {
      const std::shared_lock lock(kernels_mutex);
      if (const auto known = kernels.find(key); known != kernels.end()) return known->second;
    }
    std::vector<std::string> request = {"-k", std::string(name)};
    if (is_builtin) request.emplace_back("--portable");
    if (input.options.checked || (!is_builtin && detail::debug_options().checked)) request.emplace_back("--checked");
    for (const auto& [index, bytes] : constants.values()) {
      request.insert(request.end(), {"--constant", std::to_string(index) + "=" + detail::to_hex(bytes)});
    }
    auto compile = [this, name = std::string(name)](const std::vector<std::string>& arguments) {
      return (is_builtin ? detail::compile_with_common_kernels : detail::compile_kernel)(input_for(name), arguments);
    };
    auto state =
        std::make_unique<detail::KernelState>(std::string(name), input, std::move(request), std::move(compile));
    const std::lock_guard lock(kernels_mutex);
    return kernels.try_emplace(std::string(key), std::move(state)).first->second;
  }

  // Starting from the checked library saves parsing again, and gives the kernel that was checked even if an included
  // file has changed since.
  const detail::CompilerInput& input_for(std::string_view name) {
    const std::lock_guard lock(checked_mutex);
    const auto named = [&](const format::Signature& signature) { return signature.name == name; };
    return checked && std::ranges::any_of(checked->contents.kernels, named) ? checked->input : input;
  }

  detail::CompilerInput input;
  bool is_builtin = false;
  std::mutex checked_mutex;
  std::unique_ptr<const Checked> checked;
  std::shared_mutex kernels_mutex;
  std::unordered_map<std::string, Kernel, Hash, std::equal_to<>> kernels;
};

ShaderLibrary::ShaderLibrary(std::unique_ptr<State> state) : state_(std::move(state)) {}

ShaderLibrary::ShaderLibrary(std::string source, CompileOptions options) : ShaderLibrary(std::make_unique<State>()) {
  state_->input = {.bytes = std::move(source), .options = std::move(options)};
}

ShaderLibrary ShaderLibrary::from_file(const std::filesystem::path& path, CompileOptions options) {
  auto state = std::make_unique<State>();
  state->input = {.file = std::filesystem::absolute(path), .options = std::move(options)};
  return ShaderLibrary(std::move(state));
}

ShaderLibrary ShaderLibrary::builtin(std::string_view file, CompileOptions options) {
  ShaderLibrary library = from_file(detail::kernels_directory() / file, std::move(options));
  library.state_->is_builtin = true;
  return library;
}

ShaderLibrary::~ShaderLibrary() = default;
ShaderLibrary::ShaderLibrary(ShaderLibrary&&) noexcept = default;
ShaderLibrary& ShaderLibrary::operator=(ShaderLibrary&&) noexcept = default;

Kernel& ShaderLibrary::kernel(std::string_view name) {
  return state_->find_or_add(name, name, {});
}

Kernel& ShaderLibrary::kernel(std::string_view name, const FunctionConstants& constants) {
  std::string key(name);
  for (const auto& [index, bytes] : constants.values()) {
    key.append(1, '\0').append(std::to_string(index)).append("=").append(detail::to_hex(bytes));
  }
  return state_->find_or_add(key, name, constants);
}

const format::Library& ShaderLibrary::contents() {
  const std::lock_guard lock(state_->checked_mutex);
  if (!state_->checked) {
    auto checked = std::make_unique<State::Checked>();
    checked->contents = detail::compile_library(state_->input);
    checked->input.bytes = format::serialize(checked->contents);
    state_->checked = std::move(checked);
  }
  return state_->checked->contents;
}

const format::FunctionConstant& ShaderLibrary::function_constant(std::string_view name) {
  std::string names;
  for (const format::FunctionConstant& constant : contents().constants) {
    if (constant.name == name) return constant;
    names += (names.empty() ? "" : ", ") + constant.name;
  }
  fail(ErrorKind::InvalidArgument,
       "the library has no function constant '" + std::string(name) + "'; it has: " + (names.empty() ? "none" : names));
}

}  // namespace ingot
