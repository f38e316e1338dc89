// A user's kernel's parameters, and the wording of errors about them.
#pragma once

#include <string>
#include <vector>

#include "format/library.h"
#include "runtime/encoder.h"

namespace ingot {

// It refers to the signature, which belongs to the library.
struct Parameters {
  Parameters(std::string kernel_name, const format::Signature& signature) : kernel_name(std::move(kernel_name)) {
    for (const format::Parameter& parameter : signature.parameters) {
      if (parameter.space == format::Space::Threadgroup) {
        threadgroup.push_back(&parameter);
      } else if (parameter.index < Encoder::kMaxBuffers) {  // otherwise the runtime refuses the kernel
        if (parameter.index >= buffers.size()) buffers.resize(parameter.index + 1);
        buffers[parameter.index] = &parameter;
      }
    }
  }

  std::string message(const std::string& text) const { return kernel_name + ": " + text; }
  std::string message(const format::Parameter& parameter, const std::string& text) const {
    return message("argument " + std::to_string(parameter.index) + " ('" + parameter.name + "') " + text);
  }

  std::string kernel_name;
  std::vector<const format::Parameter*> buffers;  // by index; null where the kernel skips one
  std::vector<const format::Parameter*> threadgroup;
};

}  // namespace ingot
