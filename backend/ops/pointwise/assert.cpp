#include "generated/ops/pointwise/assert.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kAssert("pointwise/assert.metal", "assert_nonzero");

void assert_nonzero(const Tensor& self, std::string_view message) {
  TORCH_CHECK(self.numel() != 0, "Boolean value of Tensor with no values is ambiguous");
  TORCH_CHECK(self.numel() == 1, "Boolean value of Tensor with more than one value is ambiguous");
  check_dtype("_assert_async", self.scalar_type(), kAllDTypes);
  launch(kAssert(self.scalar_type()), threads(1), reads(self), error_sink(message));
}

}  // namespace

INGOT_IMPL(_assert_async)(const Tensor& self) {
  assert_nonzero(self, "_assert_async");
}

INGOT_IMPL(_assert_async, msg)(const Tensor& self, std::string_view assert_msg) {
  assert_nonzero(self, assert_msg);
}

}  // namespace ingot
