// The products of a mixture of experts. The offsets stay on the device.
#include "generated/ops/gemm/grouped_matmul.h"

#include <ATen/native/GroupedMMUtils.h>

#include "backend/engines/gemm/matmul.h"
#include "backend/op.h"

namespace ingot {

INGOT_IMPL(_grouped_mm)
(const Tensor& self, const Tensor& mat2, const std::optional<Tensor>& offs, const std::optional<Tensor>& bias,
 std::optional<ScalarType> out_dtype) {
  constexpr const char* kOp = "grouped_mm";
  at::native::_grouped_mm_validate_inputs(self, mat2, offs, bias, out_dtype);
  TORCH_CHECK(self.size(-1) == mat2.size(-2), kOp, ": shapes ", self.sizes(), " and ", mat2.sizes(),
              " cannot be multiplied");
  const ScalarType dtype = at::native::_resolve_grouped_mm_out_dtype(self, mat2, out_dtype);
  Tensor out = at::native::create_grouped_gemm_output_tensor(self, mat2, offs, dtype);
  if (!offs) {
    matmul(kOp, out, self, mat2, {}, 1, 0, matmul_precision(dtype));
  } else if (self.dim() == 2) {
    grouped_matmul(kOp, out, self, mat2, offs->to(self.device()));
  } else {
    const Tensor transposed = at::empty(out.t().sizes(), out.options());
    grouped_matmul(kOp, transposed, mat2.t(), self.mT(), offs->to(self.device()));
    out.copy_(transposed.t());
  }
  return out;
}

}  // namespace ingot
