// Writes format::Bounds, which tells a checked kernel what it may touch.
#pragma once

#include <cstddef>
#include <functional>

#include "runtime/shader/kernel_state.h"

namespace ingot::detail {

uint64_t bounds_size(const format::Kernel& code, const Bindings& bindings);

// `address_of_bytes` is called in order, with the number of each parameter whose bytes are passed by address.
void write_bounds(std::byte* destination, uint32_t tag, const Variant& variant, const Bindings& bindings,
                  const std::function<uint64_t(size_t)>& address_of_bytes);

}  // namespace ingot::detail
