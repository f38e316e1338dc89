// A kernel template in kernels/, instantiated on demand:
//
//   const KernelTemplate kRows("norm/softmax.metal", "softmax_rows");   // at namespace scope
//   Kernel& kernel = kRows(x.scalar_type(), 4, true, "Log");       // softmax_rows<float, 4, true, Log>
#pragma once

#include <c10/util/FunctionRef.h>

#include <array>
#include <atomic>
#include <concepts>
#include <span>
#include <string>

#include "backend/aten.h"
#include "runtime/kernel.h"

namespace ingot {

// The dtype's name in kernels/common/types.h. Fails for a dtype that kernels do not have, such as float8.
const char* metal_type(ScalarType dtype);
bool has_metal_type(ScalarType dtype);

// A dtype that moves the bytes of `dtype` unchanged, so that kernels which only move elements are shared.
ScalarType bits_dtype(ScalarType dtype);

// A dtype, an integer, a bool, or Metal text. Text is identified by its address, so it must never change or be freed.
class TemplateArgument {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  TemplateArgument(ScalarType dtype) : TemplateArgument(Kind::DType, static_cast<int64_t>(dtype)) {}
  TemplateArgument(bool value) : TemplateArgument(Kind::Bool, value ? 1 : 0) {}
  TemplateArgument(std::integral auto value) : TemplateArgument(Kind::Integer, static_cast<int64_t>(value)) {}
  TemplateArgument(const char* text) : TemplateArgument(Kind::Text, reinterpret_cast<intptr_t>(text)) {}
  // NOLINTEND(google-explicit-constructor)

  uint64_t key() const { return key_; }
  static std::string text(uint64_t key);

 private:
  enum class Kind : uint8_t { DType, Bool, Integer, Text };
  TemplateArgument(Kind kind, int64_t value)
      : key_((static_cast<uint64_t>(value) << 2U) | static_cast<uint64_t>(kind)) {}

  uint64_t key_;
};

// Safe from any thread. A repeated lookup takes no lock and allocates nothing.
class KernelTemplate {
 public:
  constexpr KernelTemplate(const char* file, const char* name) : file_(file), name_(name) {}

  // With no arguments, the kernel is not a template.
  template <class... Arguments>
  Kernel& operator()(const Arguments&... arguments) const {
    const std::array<uint64_t, sizeof...(Arguments)> key{TemplateArgument(arguments).key()...};
    return find(key);
  }

  // For engines with keys of their own. `arguments` is called at first use, for the text between the brackets.
  Kernel& find(std::span<const uint64_t> key, c10::function_ref<std::string()> arguments) const;

 private:
  struct Instance;
  Kernel& find(std::span<const uint64_t> key) const;

  const char* file_;
  const char* name_;
  // Instances are never freed: threads may still launch kernels while the process exits.
  mutable std::array<std::atomic<const Instance*>, 8> buckets_{};
};

}  // namespace ingot
