// Reflection and replication. Constant and circular padding are composed of copies by PyTorch.
#include "generated/ops/resample/padding.h"

#include <ATen/native/Padding.h>

#include "backend/engines/resample/resample.h"
#include "backend/op.h"

namespace ingot {
namespace {

constexpr WindowKind kReflect{"Reflect", "ReflectGradient", Combine::Copy, kAllDTypes};
constexpr WindowKind kReplicate{"Replicate", "ReplicateGradient", Combine::Copy, kAllDTypes};

// `padding` has a pair for each axis, from the last one backwards.
Resampling padded(const char* op, const WindowKind& kind, IntArrayRef padding) {
  Resampling how{op, kind, {}};
  for (size_t pair = padding.size() / 2; pair-- > 0;) how.axes.push_back({.padding = padding[2 * pair]});
  return how;
}

// For the ops that are not structured.
template <int Rank>
at::DimVector padded_sizes(const char* op, const WindowKind& kind, const Tensor& self, IntArrayRef padding) {
  at::native::padding::check_valid_input<Rank>(self, padding);
  at::DimVector sizes(self.sizes());
  bool any_left = false;
  for (int64_t pair = 0; pair < Rank; ++pair) {
    const int64_t dim = self.dim() - 1 - pair;
    const int64_t before = padding[2 * pair];
    const int64_t after = padding[(2 * pair) + 1];
    TORCH_CHECK(&kind != &kReflect || std::max(before, after) < sizes[dim], op,
                ": Padding size should be less than the corresponding input dimension, but got: padding (", before,
                ", ", after, ") at dimension ", dim, " of input ", self.sizes());
    sizes[dim] += before + after;
    any_left = any_left || sizes[dim] > 0;
  }
  TORCH_CHECK(any_left, op, ": input ", self.sizes(), " is too small. Calculated output ", IntArrayRef(sizes));
  return sizes;
}

template <int Rank>
Tensor& pad_backward(const char* op, const WindowKind& kind, const Tensor& grad_output, const Tensor& self,
                     IntArrayRef padding, Tensor& grad_input) {
  const at::DimVector sizes = padded_sizes<Rank>(op, kind, self, padding);
  TORCH_CHECK(grad_output.sizes() == IntArrayRef(sizes), op, ": expected a gradient of shape ", IntArrayRef(sizes),
              " but got ", grad_output.sizes());
  padded(op, kind, padding).backward(grad_output, prepare_result(op, grad_input, self.sizes(), self.scalar_type()));
  return grad_input;
}

}  // namespace

INGOT_IMPL(reflection_pad1d, out)
(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  padded("reflection_pad1d", kReflect, padding).forward(self, out);
}

INGOT_IMPL(reflection_pad1d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, IntArrayRef padding, const Tensor& grad_input) {
  padded("reflection_pad1d_backward", kReflect, padding).backward(grad_output, grad_input);
}

INGOT_IMPL(reflection_pad2d, out)
(const Tensor& self, IntArrayRef padding, Tensor& out) {
  const char* op = "reflection_pad2d";
  prepare_result(op, out, padded_sizes<2>(op, kReflect, self, padding), self.scalar_type());
  padded(op, kReflect, padding).forward(self, out);
  return out;
}

INGOT_IMPL(reflection_pad2d)
(const Tensor& self, IntArrayRef padding) {
  Tensor out = at::empty({0}, self.options());
  return op_reflection_pad2d_out::impl(self, padding, out);
}

INGOT_IMPL(reflection_pad2d_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, IntArrayRef padding, Tensor& grad_input) {
  return pad_backward<2>("reflection_pad2d_backward", kReflect, grad_output, self, padding, grad_input);
}

INGOT_IMPL(reflection_pad2d_backward)
(const Tensor& grad_output, const Tensor& self, IntArrayRef padding) {
  Tensor out = at::empty({0}, self.options());
  return op_reflection_pad2d_backward_grad_input::impl(grad_output, self, padding, out);
}

INGOT_IMPL(reflection_pad3d, out)
(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  padded("reflection_pad3d", kReflect, padding).forward(self, out);
}

INGOT_IMPL(reflection_pad3d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, IntArrayRef padding, const Tensor& grad_input) {
  padded("reflection_pad3d_backward", kReflect, padding).backward(grad_output, grad_input);
}

INGOT_IMPL(replication_pad1d, out)
(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  padded("replication_pad1d", kReplicate, padding).forward(self, out);
}

INGOT_IMPL(replication_pad1d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, IntArrayRef padding, const Tensor& grad_input) {
  padded("replication_pad1d_backward", kReplicate, padding).backward(grad_output, grad_input);
}

INGOT_IMPL(replication_pad2d, out)
(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  padded("replication_pad2d", kReplicate, padding).forward(self, out);
}

INGOT_IMPL(replication_pad2d_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, IntArrayRef padding, Tensor& grad_input) {
  return pad_backward<2>("replication_pad2d_backward", kReplicate, grad_output, self, padding, grad_input);
}

INGOT_IMPL(replication_pad2d_backward)
(const Tensor& grad_output, const Tensor& self, IntArrayRef padding) {
  Tensor out = at::empty({0}, self.options());
  return op_replication_pad2d_backward_grad_input::impl(grad_output, self, padding, out);
}

INGOT_IMPL(replication_pad3d, out)
(const Tensor& self, IntArrayRef padding, const Tensor& out) {
  padded("replication_pad3d", kReplicate, padding).forward(self, out);
}

INGOT_IMPL(replication_pad3d_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, IntArrayRef padding, Tensor& grad_input) {
  return pad_backward<3>("replication_pad3d_backward", kReplicate, grad_output, self, padding, grad_input);
}

INGOT_IMPL(replication_pad3d_backward)
(const Tensor& grad_output, const Tensor& self, IntArrayRef padding) {
  Tensor out = at::empty({0}, self.options());
  return op_replication_pad3d_backward_grad_input::impl(grad_output, self, padding, out);
}

}  // namespace ingot
