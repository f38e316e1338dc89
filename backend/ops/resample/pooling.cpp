// One-dimensional pooling is composed of these by PyTorch.
#include "generated/ops/resample/pooling.h"

#include <ATen/native/AdaptivePooling.h>
#include <ATen/native/Pool.h>

#include "backend/engines/resample/resample.h"
#include "backend/op.h"

namespace ingot {
namespace {

constexpr WindowKind kMax{"Sliding", "SlidingGradient", Combine::Max, kReals};
constexpr WindowKind kAverage{"SlidingAverage", "SlidingAverageGradient", Combine::Sum, kFloats};
constexpr WindowKind kAdaptiveMax{"Adaptive", "AdaptiveGradient", Combine::Max, kFloats};
constexpr WindowKind kAdaptiveAverage{"Adaptive", "AdaptiveGradient", Combine::Sum, kFloats};

// An option has one value for each axis, or one for all. Without strides, windows lie side by side.
Resampling sliding(const char* op, size_t rank, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                   IntArrayRef dilation, const WindowKind& kind = kMax) {
  Resampling how{op, kind, {}};
  for (size_t axis = 0; axis < rank; ++axis) {
    const auto pick = [&](const char* name, IntArrayRef values) {
      TORCH_CHECK(values.size() == 1 || values.size() == rank, op, ": ", name,
                  " must either be a single int, or a tuple of ", rank, " ints");
      return values[values.size() == 1 ? 0 : axis];
    };
    how.axes.push_back({pick("kernel_size", kernel_size), pick("stride", stride.empty() ? kernel_size : stride),
                        pick("padding", padding), pick("dilation", dilation)});
  }
  return how;
}

Resampling averaging(const char* op, size_t rank, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
                     bool count_include_pad, std::optional<int64_t> divisor) {
  Resampling how = sliding(op, rank, kernel_size, stride, padding, 1, kAverage);
  how.count_padding = count_include_pad;
  if (divisor) {
    for (WindowAxis& axis : how.axes) axis.scale = 1;
    how.axes[0].scale = static_cast<double>(*divisor);
  }
  return how;
}

Resampling adaptive(const char* op, size_t rank, const WindowKind& kind) {
  return {op, kind, c10::SmallVector<WindowAxis, 3>(rank)};
}

void check_rank(const char* op, const Tensor& self, int64_t rank) {
  TORCH_CHECK(self.dim() == rank + 1 || self.dim() == rank + 2, op, ": Expected ", rank + 1, "D or ", rank + 2,
              "D tensor for input, but got ", self.sizes());
}

// An image without a batch has no channels_last form.
at::MemoryFormat format_of(const Tensor& self, int64_t rank) {
  return self.dim() == rank + 2 ? self.suggest_memory_format() : at::MemoryFormat::Contiguous;
}

at::DimVector max_pool3d_sizes(const Resampling& how, const Tensor& self, bool ceil_mode) {
  check_rank(how.op, self, 3);
  const auto pooled = [&](int axis) {
    const WindowAxis& window = how.axes[axis];
    return at::native::pooling_output_shape(self.size(axis - 3), window.taps, window.padding, window.stride,
                                            window.dilation, ceil_mode);
  };
  const std::array sizes{pooled(0), pooled(1), pooled(2)};
  const WindowAxis& z = how.axes[0];
  const WindowAxis& y = how.axes[1];
  const WindowAxis& x = how.axes[2];
  at::native::pool3d_shape_check(self, self.size(-4), z.taps, y.taps, x.taps, z.stride, y.stride, x.stride, z.padding,
                                 y.padding, x.padding, z.dilation, y.dilation, x.dilation, self.size(-3), self.size(-2),
                                 self.size(-1), sizes[0], sizes[1], sizes[2], how.op);
  return with_last_sizes(self, sizes);
}

// As on CUDA, only two dimensions keep the memory format.
at::MemoryFormat adaptive_average_format(const Tensor& self, int64_t rank) {
  return rank == 2 ? format_of(self, rank) : at::MemoryFormat::Contiguous;
}

Tensor& adaptive_average(const char* op, int64_t rank, const Tensor& self, IntArrayRef output_size, Tensor& out) {
  check_rank(op, self, rank);
  TORCH_CHECK(std::ssize(output_size) == rank, op, ": output_size must be ", rank);
  for (int64_t dim = self.dim() - rank; dim < self.dim(); ++dim) {
    TORCH_CHECK(self.size(dim) > 0, op, "(): Expected input to have non-zero size for non-batch dimensions, but input ",
                "has sizes ", self.sizes(), " with dimension ", dim, " being empty");
  }
  prepare_result(op, out, with_last_sizes(self, output_size), self.scalar_type(), adaptive_average_format(self, rank));
  adaptive(op, rank, kAdaptiveAverage).forward(self, out);
  return out;
}

Tensor& adaptive_average_backward(const char* op, int64_t rank, const Tensor& grad_output, const Tensor& self,
                                  Tensor& grad_input) {
  check_rank(op, self, rank);
  at::native::adaptive_pool_empty_output_check(grad_output, op);
  prepare_result(op, grad_input, self.sizes(), self.scalar_type(), adaptive_average_format(self, rank));
  adaptive(op, rank, kAdaptiveAverage).backward(grad_output, grad_input);
  return grad_input;
}

}  // namespace

INGOT_IMPL(max_pool2d_with_indices, out)
(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
 bool /*ceil_mode*/, const Tensor& out, const Tensor& indices) {
  sliding("max_pool2d", 2, kernel_size, stride, padding, dilation).forward(self, out, indices);
}

INGOT_IMPL(max_pool2d_with_indices_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
 IntArrayRef dilation, bool /*ceil_mode*/, const Tensor& indices, const Tensor& grad_input) {
  sliding("max_pool2d_backward", 2, kernel_size, stride, padding, dilation).backward(grad_output, grad_input, indices);
}

INGOT_IMPL(max_pool3d_with_indices, out)
(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
 bool ceil_mode, Tensor& out, Tensor& indices) {
  const Resampling how = sliding("max_pool3d", 3, kernel_size, stride, padding, dilation);
  const at::DimVector sizes = max_pool3d_sizes(how, self, ceil_mode);
  how.forward(self, prepare_result(how.op, out, sizes, self.scalar_type(), format_of(self, 3)),
              prepare_result(how.op, indices, sizes, at::kLong, format_of(self, 3)));
  return {out, indices};
}

INGOT_IMPL(max_pool3d_with_indices)
(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
 bool ceil_mode) {
  Tensor out = at::empty({0}, self.options());
  Tensor indices = at::empty({0}, self.options().dtype(at::kLong));
  return op_max_pool3d_with_indices_out::impl(self, kernel_size, stride, padding, dilation, ceil_mode, out, indices);
}

INGOT_IMPL(max_pool3d_with_indices_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
 IntArrayRef dilation, bool ceil_mode, const Tensor& indices, Tensor& grad_input) {
  const Resampling how = sliding("max_pool3d_backward", 3, kernel_size, stride, padding, dilation);
  const at::DimVector sizes = max_pool3d_sizes(how, self, ceil_mode);
  TORCH_CHECK(grad_output.sizes() == IntArrayRef(sizes), how.op, ": expected a gradient of shape ", IntArrayRef(sizes),
              " but got ", grad_output.sizes());
  prepare_result(how.op, grad_input, self.sizes(), self.scalar_type(), format_of(self, 3));
  how.backward(grad_output, grad_input, indices);
  return grad_input;
}

INGOT_IMPL(max_pool3d_with_indices_backward)
(const Tensor& grad_output, const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
 IntArrayRef dilation, bool ceil_mode, const Tensor& indices) {
  Tensor out = at::empty({0}, self.options());
  return op_max_pool3d_with_indices_backward_grad_input::impl(grad_output, self, kernel_size, stride, padding, dilation,
                                                              ceil_mode, indices, out);
}

INGOT_IMPL(avg_pool2d, out)
(const Tensor& self, int64_t kH, int64_t kW, int64_t dH, int64_t dW, int64_t padH, int64_t padW, bool /*ceil_mode*/,
 bool count_include_pad, std::optional<int64_t> divisor_override, const Tensor& out) {
  averaging("avg_pool2d", 2, {kH, kW}, {dH, dW}, {padH, padW}, count_include_pad, divisor_override).forward(self, out);
}

INGOT_IMPL(avg_pool2d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
 bool /*ceil_mode*/, bool count_include_pad, std::optional<int64_t> divisor_override, const Tensor& grad_input) {
  averaging("avg_pool2d_backward", 2, kernel_size, stride, padding, count_include_pad, divisor_override)
      .backward(grad_output, grad_input);
}

INGOT_IMPL(avg_pool3d, out)
(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding, bool /*ceil_mode*/,
 bool count_include_pad, std::optional<int64_t> divisor_override, const Tensor& out) {
  averaging("avg_pool3d", 3, kernel_size, stride, padding, count_include_pad, divisor_override).forward(self, out);
}

INGOT_IMPL(avg_pool3d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, IntArrayRef kernel_size, IntArrayRef stride, IntArrayRef padding,
 bool /*ceil_mode*/, bool count_include_pad, std::optional<int64_t> divisor_override, const Tensor& grad_input) {
  averaging("avg_pool3d_backward", 3, kernel_size, stride, padding, count_include_pad, divisor_override)
      .backward(grad_output, grad_input);
}

INGOT_IMPL(adaptive_max_pool2d, out)
(const Tensor& self, IntArrayRef /*output_size*/, const Tensor& out, const Tensor& indices) {
  adaptive("adaptive_max_pool2d", 2, kAdaptiveMax).forward(self, out, indices);
}

INGOT_IMPL(adaptive_max_pool2d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, const Tensor& indices, const Tensor& grad_input) {
  adaptive("adaptive_max_pool2d_backward", 2, kAdaptiveMax).backward(grad_output, grad_input, indices);
}

INGOT_IMPL(adaptive_max_pool3d, out)
(const Tensor& self, IntArrayRef /*output_size*/, const Tensor& out, const Tensor& indices) {
  adaptive("adaptive_max_pool3d", 3, kAdaptiveMax).forward(self, out, indices);
}

INGOT_IMPL(adaptive_max_pool3d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, const Tensor& indices, const Tensor& grad_input) {
  adaptive("adaptive_max_pool3d_backward", 3, kAdaptiveMax).backward(grad_output, grad_input, indices);
}

INGOT_IMPL(adaptive_avg_pool2d, out)
(const Tensor& self, IntArrayRef output_size, Tensor& out) {
  return adaptive_average("adaptive_avg_pool2d", 2, self, output_size, out);
}

INGOT_IMPL(_adaptive_avg_pool2d)
(const Tensor& self, IntArrayRef output_size) {
  Tensor out = at::empty({0}, self.options());
  return adaptive_average("adaptive_avg_pool2d", 2, self, output_size, out);
}

INGOT_IMPL(_adaptive_avg_pool2d_backward)
(const Tensor& grad_output, const Tensor& self) {
  Tensor grad_input = at::empty({0}, self.options());
  return adaptive_average_backward("adaptive_avg_pool2d_backward", 2, grad_output, self, grad_input);
}

INGOT_IMPL(adaptive_avg_pool3d, out)
(const Tensor& self, IntArrayRef output_size, Tensor& out) {
  return adaptive_average("adaptive_avg_pool3d", 3, self, output_size, out);
}

INGOT_IMPL(_adaptive_avg_pool3d)
(const Tensor& self, IntArrayRef output_size) {
  Tensor out = at::empty({0}, self.options());
  return adaptive_average("adaptive_avg_pool3d", 3, self, output_size, out);
}

INGOT_IMPL(adaptive_avg_pool3d_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, Tensor& grad_input) {
  return adaptive_average_backward("adaptive_avg_pool3d_backward", 3, grad_output, self, grad_input);
}

INGOT_IMPL(_adaptive_avg_pool3d_backward)
(const Tensor& grad_output, const Tensor& self) {
  Tensor grad_input = at::empty({0}, self.options());
  return adaptive_average_backward("adaptive_avg_pool3d_backward", 3, grad_output, self, grad_input);
}

}  // namespace ingot
