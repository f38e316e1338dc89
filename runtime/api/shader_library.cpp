#include "runtime/shader_library.h"

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "runtime/error.h"
#include "runtime/os/disk_cache.h"
#include "runtime/os/process.h"
#include "runtime/shader/kernel_state.h"
#include "runtime/shader/library_source.h"

namespace ingot {

struct ShaderLibrary::State {
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  explicit State(std::shared_ptr<detail::LibrarySource> from) : source(std::move(from)) {}
  explicit State(detail::CompilerInput input)
      : State(std::make_shared<detail::LibrarySource>(std::move(input), /*builtin=*/false)) {}

  Kernel& find_or_add(std::string_view key, std::string_view name, const FunctionConstants& constants) {
    detail::require_driver();
    {
      const std::shared_lock lock(kernels_mutex);
      if (const auto known = kernels.find(key); known != kernels.end()) return known->second;
    }
    auto state = std::make_unique<detail::KernelState>(source, name, constants);
    const std::lock_guard lock(kernels_mutex);
    return kernels.try_emplace(std::string(key), std::move(state)).first->second;
  }

  const std::shared_ptr<detail::LibrarySource> source;
  std::shared_mutex kernels_mutex;
  std::unordered_map<std::string, Kernel, Hash, std::equal_to<>> kernels;
};

ShaderLibrary::ShaderLibrary(std::unique_ptr<State> state) : state_(std::move(state)) {}

ShaderLibrary::ShaderLibrary(std::string source, CompileOptions options)
    : ShaderLibrary(
          std::make_unique<State>(detail::CompilerInput{.bytes = std::move(source), .options = std::move(options)})) {}

ShaderLibrary ShaderLibrary::from_file(const std::filesystem::path& path, CompileOptions options) {
  detail::CompilerInput input{.file = std::filesystem::absolute(path), .options = std::move(options)};
  return ShaderLibrary(std::make_unique<State>(std::move(input)));
}

ShaderLibrary ShaderLibrary::builtin(std::string_view file, CompileOptions options) {
  return ShaderLibrary(std::make_unique<State>(detail::LibrarySource::builtin(file, std::move(options))));
}

ShaderLibrary ShaderLibrary::generated(std::string source) {
  const auto made = std::make_shared<detail::LibrarySource>(detail::CompilerInput{.bytes = std::move(source)},
                                                            /*builtin=*/true);
  return ShaderLibrary(std::make_unique<State>(made));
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
  return state_->source->contents();
}

const format::FunctionConstant& ShaderLibrary::function_constant(std::string_view name) {
  std::string names;
  const format::FunctionConstant* found = nullptr;
  for (const format::FunctionConstant& constant : contents().constants) {
    names += (names.empty() ? "" : ", ") + constant.name;
    if (constant.name != name) continue;
    if (found != nullptr) {
      fail(ErrorKind::InvalidArgument,
           "several of the library's files have a function constant '" + constant.name + "'. Give its index");
    }
    found = &constant;
  }
  if (found != nullptr) return *found;
  fail(ErrorKind::InvalidArgument,
       "the library has no function constant '" + std::string(name) + "'; it has: " + (names.empty() ? "none" : names));
}

}  // namespace ingot
