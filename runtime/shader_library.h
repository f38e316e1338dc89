// Metal source and the kernels made from it:
//
//   static ShaderLibrary library = ShaderLibrary::builtin("pointwise/unary.metal");
//   Kernel& kernel = library.kernel("unary<Exp, float, 4>");
//
// Making a library or naming a kernel touches neither the compiler nor a device. What is compiled is cached in memory
// and on disk. All members are safe from any thread.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "format/library.h"
#include "runtime/api.h"
#include "runtime/compile_options.h"
#include "runtime/kernel.h"

namespace ingot {

class INGOT_API ShaderLibrary {
 public:
  explicit ShaderLibrary(std::string source, CompileOptions options = {});
  // Metal source, or a library that ingotc wrote.
  static ShaderLibrary from_file(const std::filesystem::path& path, CompileOptions options = {});
  // A file in Ingot's kernels/ folder.
  static ShaderLibrary builtin(std::string_view file, CompileOptions options = {});
  // Source that is compiled as those files are: for the device's best SIMD width, and without bounds checks.
  static ShaderLibrary generated(std::string source);

  ~ShaderLibrary();
  ShaderLibrary(ShaderLibrary&&) noexcept;
  ShaderLibrary& operator=(ShaderLibrary&&) noexcept;

  // `name` is a host name or a template-id. The kernel lives as long as the library; pending work outlives both.
  // A repeated lookup without constants costs one hash and allocates nothing.
  Kernel& kernel(std::string_view name);
  Kernel& kernel(std::string_view name, const FunctionConstants& constants);

  // Checks the whole source and lists its kernels and function constants. Fails with ErrorKind::Compile.
  const format::Library& contents();
  // Fails with ErrorKind::InvalidArgument if there is none. A name includes its namespaces.
  const format::FunctionConstant& function_constant(std::string_view name);

 private:
  struct State;
  explicit ShaderLibrary(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace ingot
