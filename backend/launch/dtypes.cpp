#include "backend/launch/dtypes.h"

#include "kernels/common/shared.h"

namespace ingot {
namespace {

constexpr bool same_value(DType ours, ScalarType theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}
static_assert(same_value(DType::Bool, at::kBool) && same_value(DType::BFloat16, at::kBFloat16) &&
              same_value(DType::UInt16, at::kUInt16) && same_value(DType::UInt64, at::kUInt64));

}  // namespace

void check_dtype(std::string_view op, ScalarType dtype, DTypes allowed) {
  TORCH_CHECK_NOT_IMPLEMENTED(allowed.contains(dtype), op, ": not implemented for '", dtype, "'");
}

}  // namespace ingot
