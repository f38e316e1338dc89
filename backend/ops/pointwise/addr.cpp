#include "generated/ops/pointwise/addr.h"

#include <ATen/native/LinearAlgebra.h>

#include "backend/launch/elementwise.h"

namespace ingot {

constexpr const char* kFile = "pointwise/addr.metal";

INGOT_POINTWISE("addr", addr_stub, "Addr", kAllDTypes);

}  // namespace ingot
