// Template arguments that are themselves instances of templates, such as the loaders and epilogues of a GEMM:
//
//   instantiate(kTiled, dtype, TemplateType("DenseLoader", dtype, true, false));  // <half, DenseLoader<half, true,
//   false>>
#pragma once

#include <array>
#include <string>

#include "backend/launch/kernel_template.h"

namespace ingot {

class TemplateType {
 public:
  // The name is identified by its address. Each argument is a TemplateArgument or another TemplateType.
  template <class... Arguments>
  explicit TemplateType(const char* name, const Arguments&... arguments) {
    append(name);
    push(kOpen);
    (append(arguments), ...);
    push(kClose);
  }

  template <class... Arguments>
  friend Kernel& instantiate(const KernelTemplate& kernel, const Arguments&... arguments);

 private:
  // No TemplateArgument has these keys, which would be negative dtypes.
  static constexpr uint64_t kOpen = ~uint64_t{3};
  static constexpr uint64_t kClose = ~uint64_t{7};
  static constexpr size_t kMaxTokens = 40;

  TemplateType() = default;

  void push(uint64_t token) { tokens_.at(size_++) = token; }
  void append(TemplateArgument argument) { push(argument.key()); }
  void append(const TemplateType& type) {
    for (const uint64_t token : type.tokens()) push(token);
  }

  std::span<const uint64_t> tokens() const { return {tokens_.data(), size_}; }
  std::string text() const;

  std::array<uint64_t, kMaxTokens> tokens_;
  size_t size_ = 0;
};

// As KernelTemplate's call operator, but it takes TemplateTypes too. A repeated lookup allocates nothing.
template <class... Arguments>
Kernel& instantiate(const KernelTemplate& kernel, const Arguments&... arguments) {
  TemplateType list;
  (list.append(arguments), ...);
  return kernel.find(list.tokens(), [&] { return list.text(); });
}

}  // namespace ingot
