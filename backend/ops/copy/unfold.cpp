// The gradient of Tensor.unfold, which is also the overlap-add of torch.istft.
#include "generated/ops/copy/unfold.h"

#include <c10/util/accumulate.h>

#include "backend/launch/offsets.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kUnfoldBackward("copy/unfold.metal", "unfold_backward");

}  // namespace

INGOT_IMPL(unfold_backward)(const Tensor& grad_in, IntArrayRef input_sizes, int64_t dim, int64_t size, int64_t step) {
  check_dtype("unfold_backward", grad_in.scalar_type(), kAllDTypes);
  TORCH_CHECK_VALUE(step > 0, "unfold_backward: step is ", step, " but must be > 0");
  Tensor out = at::empty(input_sizes, grad_in.options());
  const Tensor windows = grad_in.expand(out.unfold(dim, size, step).sizes());
  if (windows.numel() == 0) return out.zero_();
  if (out.dim() == 0) return out.copy_(windows.squeeze());

  dim = at::maybe_wrap_dim(dim, out.dim());
  const int64_t inner = c10::multiply_integers(input_sizes.slice(dim + 1));
  with_index_type(std::max({out.numel(), windows.numel(), step}), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    launch(kUnfoldBackward(out.scalar_type(), index_type(wide)), flat_threads(out.numel(), wide), writes(out),
           reads_dense(windows), static_cast<Index>(out.numel()), make_divider<Index>(inner),
           make_divider<Index>(out.size(dim)), make_divider<Index>(step), static_cast<Index>(windows.size(dim)),
           static_cast<Index>(size));
  });
  return out;
}

}  // namespace ingot
