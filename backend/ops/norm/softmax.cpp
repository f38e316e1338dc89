#include "generated/ops/norm/softmax.h"

#include <ATen/OpMathType.h>

#include <algorithm>
#include <limits>

#include "backend/launch/rows.h"
#include "backend/op.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

const KernelTemplate kForward("norm/softmax.metal", "softmax");
const KernelTemplate kSplitSums("norm/softmax.metal", "softmax_split_sums");
const KernelTemplate kSplitNormalize("norm/softmax.metal", "softmax_split_normalize");
const KernelTemplate kBackward("norm/softmax.metal", "softmax_backward");

// How many teams should share each row. That costs a second launch, which only long rows repay.
int64_t splits_per_row(const RowShape& shape) {
  const DeviceProfile::Norm& limits = current_profile().norm;
  if (shape.inner > 1 || shape.length < limits.min_split_softmax_row) return 1;
  const int64_t wanted = threads_to_fill() / kTeamGroupSize / shape.rows();
  return std::clamp<int64_t>(std::min(wanted, shape.length / limits.min_softmax_split), 1, kTeamGroupSize);
}

void forward(const char* op, const char* functor, const Tensor& self, int64_t dim, const Tensor& out) {
  const RowShape shape = RowShape::along(self, dim);
  if (self.numel() == 0) return;
  check_dtype(op, self.scalar_type(), kFloats);
  const Dense input = reads_dense(self);
  const Dense output = writes_dense(out);
  RowLaunch rows = plan_rows(shape, pack_width({input.tensor(), output.tensor()}));
  const ScalarType from = self.scalar_type();
  const ScalarType to = out.scalar_type();
  const int64_t splits = splits_per_row(shape);
  if (splits == 1) {
    launch(kForward(functor, from, to, rows.width, shape.index_type()), rows.grid, input, output, rows.params);
    return;
  }
  rows.params.team_size = kTeamGroupSize;
  const Grid grid = flat_grid(shape.rows(), splits);
  const Tensor sums = at::empty({shape.rows(), splits, 2}, out.options().dtype(at::toOpMathType(to)));
  launch(kSplitSums(from, sums.scalar_type(), rows.width, shape.index_type()), grid, input, writes(sums), rows.params);
  launch(kSplitNormalize(functor, from, to, rows.width, shape.index_type()), grid, input, reads(sums), output,
         rows.params);
}

void backward(const char* op, const char* functor, const Tensor& grad_output, const Tensor& output, int64_t dim,
              const Tensor& grad_input) {
  TORCH_CHECK(grad_output.sizes() == output.sizes() && grad_output.scalar_type() == output.scalar_type(), op,
              ": the gradient must have the output's shape and dtype");
  if (output.numel() == 0) return;
  check_dtype(op, output.scalar_type(), kFloats);
  const RowShape shape = RowShape::along(output, dim);
  const Dense dy = reads_dense(grad_output);
  const Dense y = reads_dense(output);
  const Dense dx = writes_dense(grad_input);
  const RowLaunch rows = plan_rows(shape, pack_width({dy.tensor(), y.tensor(), dx.tensor()}));
  launch(kBackward(functor, output.scalar_type(), grad_input.scalar_type(), rows.width, shape.index_type()), rows.grid,
         dy, y, dx, rows.params);
}

}  // namespace

INGOT_IMPL(_softmax, out)(const Tensor& self, int64_t dim, bool, const Tensor& out) {
  forward("softmax", "Softmax", self, dim, out);
}

INGOT_IMPL(_log_softmax, out)(const Tensor& self, int64_t dim, bool, const Tensor& out) {
  forward("log_softmax", "LogSoftmax", self, dim, out);
}

INGOT_IMPL(_safe_softmax)(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  const Tensor input = dtype ? self.to(*dtype) : self;
  Tensor out = at::empty(input.sizes(), input.options());
  forward("softmax", "SafeSoftmax", input, dim, out);
  return out;
}

INGOT_IMPL(_softmax_backward_data, out)
(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType, const Tensor& grad_input) {
  backward("softmax_backward", "Softmax", grad_output, output, dim, grad_input);
}

INGOT_IMPL(_log_softmax_backward_data, out)
(const Tensor& grad_output, const Tensor& output, int64_t dim, ScalarType, const Tensor& out) {
  backward("log_softmax_backward", "LogSoftmax", grad_output, output, dim, out);
}

// For scores [batch, heads, queries, keys], a mask of type 0 is [queries, keys] and one of type 1 is [batch, keys].
INGOT_IMPL(_masked_softmax)
(const Tensor& self, const Tensor& mask, std::optional<int64_t> dim, std::optional<int64_t> mask_type) {
  const char* op = "_masked_softmax";
  const int64_t type = mask_type.value_or(-1);
  TORCH_CHECK(mask.scalar_type() == at::kBool, op, ": Mask should be a boolean tensor");
  TORCH_CHECK(type >= 0 && type <= 2, op,
              ": Mask Type should be 0 (src_mask), 1 (src_key_padding_mask), or 2 (default_mask)");
  const bool shared = type < 2 && mask.dim() == 2 && self.dim() == 4;
  TORCH_CHECK(
      shared ? mask.sizes() == IntArrayRef({self.size(type == 0 ? 2 : 0), self.size(3)}) : mask.sizes() == self.sizes(),
      op, ": a mask of type ", type, " and shape ", mask.sizes(), " does not match an input of ", self.sizes());
  const Tensor scores = self.masked_fill(shared && type == 1 ? mask.unsqueeze(1).unsqueeze(1) : mask,
                                         -std::numeric_limits<double>::infinity());
  Tensor out = at::empty(self.sizes(), self.options());
  forward(op, "Softmax", scores, dim.value_or(-1), out);
  return out;
}

// A row that is wholly masked has an output of NaN, but a gradient of 0.
INGOT_IMPL(_masked_softmax_backward)
(const Tensor& grad_output, const Tensor& output, const Tensor& mask, std::optional<int64_t> dim) {
  const char* op = "_masked_softmax_backward";
  TORCH_CHECK(mask.sizes() == grad_output.sizes(), op, ": Mask shape should match grad shape");
  Tensor out = at::empty(output.sizes(), output.options());
  backward(op, "Softmax", grad_output.masked_fill(mask, 0), output.masked_fill(mask, 0), dim.value_or(-1), out);
  return out;
}

}  // namespace ingot
