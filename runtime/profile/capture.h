#pragma once

#include <memory>

#include "runtime/profiler.h"

namespace ingot::detail {

class Variant;
struct Bindings;

// Copies what a capture keeps of a dispatch, since the kernel's library may be gone before the capture ends.
std::shared_ptr<const CapturedDispatch> capture_dispatch(Variant& variant, const Bindings& bindings);

}  // namespace ingot::detail
