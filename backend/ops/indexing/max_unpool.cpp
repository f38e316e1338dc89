#include "generated/ops/indexing/max_unpool.h"

#include "backend/engines/indexing/indexing.h"
#include "backend/op.h"

namespace ingot {
namespace {

// Each index counts through one plane of the output, whose spatial sizes are `plane`.
Tensor& max_unpool(const char* op, int64_t axes, const Tensor& self, const Tensor& indices, IntArrayRef plane,
                   Tensor& out) {
  TORCH_CHECK(indices.scalar_type() == at::kLong, op,
              ": elements in indices should be type int64 but got: ", indices.scalar_type());
  TORCH_CHECK(std::ssize(plane) == axes && std::ranges::min(plane) >= 0, op, ": output_size must contain ", axes,
              " non-negative spatial dimensions, but got ", plane);
  const int64_t leading = self.dim() - axes;
  TORCH_CHECK(leading == 1 || leading == 2, op, ": Input should be a ", axes + 1, "d or ", axes + 2,
              "d Tensor, but got a tensor with ", self.dim(), " dimensions.");
  TORCH_CHECK(self.sizes() == indices.sizes(), op, ": Expected shape of indices to be: ", self.sizes(),
              " but got: ", indices.sizes());
  TORCH_CHECK(c10::multiply_integers(self.sizes().slice(1)) > 0, op,
              ": Expected input to have non-zero size for non-batch dimensions, but got ", self.sizes());
  TORCH_CHECK(out.scalar_type() == self.scalar_type(), op, ": expected out to have scalar type ", self.scalar_type(),
              " but got ", out.scalar_type());
  at::DimVector shape(self.sizes().slice(0, leading));
  shape.append(plane.begin(), plane.end());
  at::native::resize_output(out, shape);
  at::assert_no_overlap(out, self);
  const Dense dense = writes_dense(out);
  update_selected(select_elements(op, dense.tensor().zero_().flatten(leading), leading, indices.flatten(leading)),
                  self.flatten(leading), Update::Assign);
  dense.write_back();
  return out;
}

}  // namespace

INGOT_IMPL(max_unpool2d, out)(const Tensor& self, const Tensor& indices, IntArrayRef output_size, Tensor& out) {
  return max_unpool("max_unpool2d", 2, self, indices, output_size, out);
}

INGOT_IMPL(max_unpool2d)(const Tensor& self, const Tensor& indices, IntArrayRef output_size) {
  Tensor out = at::empty({0}, self.options());
  return op_max_unpool2d_out::impl(self, indices, output_size, out);
}

INGOT_IMPL(max_unpool3d, out)
(const Tensor& self, const Tensor& indices, IntArrayRef output_size, IntArrayRef stride, IntArrayRef padding,
 Tensor& out) {
  TORCH_CHECK(stride.size() == 3 && padding.size() == 3 && std::ranges::min(stride) > 0,
              "max_unpool3d: expected three strides greater than zero and three paddings, but got ", stride, " and ",
              padding);
  return max_unpool("max_unpool3d", 3, self, indices, output_size, out);
}

INGOT_IMPL(max_unpool3d)
(const Tensor& self, const Tensor& indices, IntArrayRef output_size, IntArrayRef stride, IntArrayRef padding) {
  Tensor out = at::empty({0}, self.options());
  return op_max_unpool3d_out::impl(self, indices, output_size, stride, padding, out);
}

}  // namespace ingot
