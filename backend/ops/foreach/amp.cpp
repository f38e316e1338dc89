// What torch.amp.GradScaler runs.
#include "generated/ops/foreach/amp.h"

#include <algorithm>

#include "backend/engines/foreach/multi_tensor.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kUnscale("foreach/amp.metal", "unscale");
const KernelTemplate kUpdateScale("foreach/amp.metal", "update_scale");

void check_one(const char* op, const char* name, const Tensor& tensor, ScalarType dtype) {
  TORCH_CHECK(tensor.numel() == 1 && tensor.scalar_type() == dtype, op, ": ", name, " must be a ", dtype,
              " tensor of one element, but is ", tensor.scalar_type(), " with the shape ", tensor.sizes());
}

}  // namespace

INGOT_IMPL(_amp_foreach_non_finite_check_and_unscale_)(at::TensorList self, Tensor& found_inf,
                                                       const Tensor& inv_scale) {
  constexpr const char* kOp = "_amp_foreach_non_finite_check_and_unscale_";
  check_one(kOp, "found_inf", found_inf, at::kFloat);
  check_one(kOp, "inv_scale", inv_scale, at::kFloat);
  for (const Tensor& tensor : self) check_dtype(kOp, tensor.scalar_type(), kFloats);
  // A launch for each run of one dtype.
  for (const Tensor* first = self.begin(); first != self.end();) {
    const ScalarType dtype = first->scalar_type();
    const Tensor* last = std::find_if(first, self.end(), [&](const Tensor& t) { return t.scalar_type() != dtype; });
    TensorTable(kOp, {{{first, last}, Access::ReadWrite}}).launch(kUnscale(dtype), writes(found_inf), reads(inv_scale));
    first = last;
  }
}

INGOT_IMPL(_amp_update_scale_)
(Tensor& self, Tensor& growth_tracker, const Tensor& found_inf, double scale_growth_factor, double scale_backoff_factor,
 int64_t growth_interval) {
  constexpr const char* kOp = "_amp_update_scale_";
  check_one(kOp, "the scale", self, at::kFloat);
  check_one(kOp, "growth_tracker", growth_tracker, at::kInt);
  check_one(kOp, "found_inf", found_inf, at::kFloat);
  launch(kUpdateScale(), threads(1), writes(self), writes(growth_tracker), reads(found_inf),
         static_cast<float>(scale_growth_factor), static_cast<float>(scale_backoff_factor),
         static_cast<int32_t>(std::min<int64_t>(growth_interval, INT32_MAX)));
  return self;
}

}  // namespace ingot
