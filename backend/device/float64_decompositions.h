// Some ops that PyTorch calls for this device have no CPU kernel. Where the device lacks float64, their double forms
// are written in terms of ops that have one.
#pragma once

#include <ATen/core/boxing/KernelFunction.h>

#include <optional>
#include <string_view>

namespace ingot {

// `op` is a name without its namespace.
std::optional<c10::KernelFunction> float64_decomposition(std::string_view op);

}  // namespace ingot
