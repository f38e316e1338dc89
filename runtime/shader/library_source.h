// What a ShaderLibrary's kernels are compiled from. A compile keeps it alive. Safe from any thread.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/shader/compiler.h"

namespace ingot::detail {

class LibrarySource {
 public:
  LibrarySource(CompilerInput source, bool builtin) : input(std::move(source)), is_builtin(builtin) {}
  // A file in kernels/.
  static std::shared_ptr<LibrarySource> builtin(std::string_view file, CompileOptions options = {});

  // Checks the whole source.
  const format::Library& contents();
  // The arguments of ingotc that select a kernel.
  std::vector<std::string> arguments_for(std::string_view kernel, const FunctionConstants& constants) const;
  format::Kernel compile(std::string_view kernel, const std::vector<std::string>& arguments);

  const CompilerInput input;
  const bool is_builtin;

 private:
  struct Parsed {
    format::Library contents;
    CompilerInput input;
  };

  const CompilerInput& input_for(std::string_view kernel);

  std::mutex mutex_;
  std::unique_ptr<const Parsed> parsed_;
};

}  // namespace ingot::detail
