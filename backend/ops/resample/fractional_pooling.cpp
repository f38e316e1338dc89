#include "generated/ops/resample/fractional_pooling.h"

#include <ATen/native/FractionalMaxPooling.h>

#include "backend/engines/indexing/indexing.h"
#include "backend/engines/resample/resample.h"
#include "backend/launch/offsets.h"
#include "backend/op.h"
#include "kernels/resample/fractional_pooling_params.h"

namespace ingot {
namespace {

const KernelTemplate kPool("resample/fractional_pooling.metal", "fractional_max_pool");

// `sample_of` tells which of a plane's random numbers belongs to each spatial axis.
void forward(const char* op, const Tensor& self, IntArrayRef kernel_size, const Tensor& samples, IntArrayRef sample_of,
             const Tensor& output, const Tensor& indices) {
  check_dtype(op, self.scalar_type(), kFloats);
  const int64_t rank = std::ssize(kernel_size);
  with_index_type(std::max(self.numel(), samples.numel()), [&]<class Index>(Index) {
    FractionalParams<Index> params{.threads = static_cast<Index>(output.numel()), .samples = static_cast<Index>(rank)};
    params.axes[0] = {.output = make_divider<Index>(1), .input = 1, .taps = 1};
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t in = self.size(axis - rank);
      const int64_t out = output.size(axis - rank);
      const int64_t taps = kernel_size[axis];
      TORCH_CHECK(taps > 0 && taps <= in, op, ": kernel size ", kernel_size, " does not fit an input of ",
                  self.sizes());
      const double stride = out > 1 ? static_cast<double>(in - taps) / static_cast<double>(out - 1) : 0;
      params.axes[3 - rank + axis] = {real_argument(stride), make_divider<Index>(out), static_cast<Index>(in),
                                      static_cast<Index>(taps), static_cast<Index>(sample_of[axis])};
    }
    const bool wide = sizeof(Index) == 8;
    launch(kPool(self.scalar_type(), index_type(wide)), flat_threads(output.numel(), wide), reads_dense(self),
           reads_dense(samples), writes_dense(output), writes_dense(indices), params);
  });
}

// The windows are not known here, so this scatters.
void backward(const char* op, const Tensor& grad_output, IntArrayRef output_size, const Tensor& indices,
              const Tensor& grad_input) {
  const int64_t rank = std::ssize(output_size);
  check_dtype(op, grad_input.scalar_type(), kFloats);
  check_scalar_type(op, "the gradient", grad_output, grad_input.scalar_type());
  check_scalar_type(op, "the indices", indices, at::kLong);
  const at::DimVector sizes = with_last_sizes(grad_input, output_size);
  TORCH_CHECK(grad_output.sizes() == IntArrayRef(sizes) && indices.sizes() == IntArrayRef(sizes), op,
              ": expected a gradient and indices of shape ", IntArrayRef(sizes), " but got ", grad_output.sizes(),
              " and ", indices.sizes());
  const Dense result = writes_dense(grad_input);
  const Tensor planes = result.tensor().zero_().flatten(-rank);
  update_selected(select_elements(op, planes, planes.dim() - 1, indices.flatten(-rank)), grad_output.flatten(-rank),
                  Update::Add);
  result.write_back();
}

}  // namespace

INGOT_IMPL(fractional_max_pool2d, output)
(const Tensor& self, IntArrayRef kernel_size, IntArrayRef /*output_size*/, const Tensor& random_samples,
 const Tensor& output, const Tensor& indices) {
  at::native::fractional_max_pool_check_shape<2>(self, random_samples);
  forward("fractional_max_pool2d", self, kernel_size, random_samples, {1, 0}, output, indices);
}

INGOT_IMPL(fractional_max_pool3d, output)
(const Tensor& self, int64_t poolSizeT, int64_t poolSizeH, int64_t poolSizeW, int64_t, int64_t, int64_t,
 const Tensor& random_samples, int64_t, int64_t, int64_t, int64_t, int64_t, const Tensor& output,
 const Tensor& indices) {
  at::native::fractional_max_pool_check_shape<3>(self, random_samples);
  forward("fractional_max_pool3d", self, {poolSizeT, poolSizeH, poolSizeW}, random_samples, {0, 1, 2}, output, indices);
}

INGOT_IMPL(fractional_max_pool2d_backward, grad_input)
(const Tensor& grad_output, const Tensor& /*self*/, IntArrayRef /*kernel_size*/, IntArrayRef output_size,
 const Tensor& indices, const Tensor& grad_input) {
  backward("fractional_max_pool2d_backward", grad_output, output_size, indices, grad_input);
}

INGOT_IMPL(fractional_max_pool3d_backward, grad_input)
(const Tensor& grad_output, const Tensor& self, IntArrayRef /*kernel_size*/, IntArrayRef output_size,
 const Tensor& indices, Tensor& grad_input) {
  const char* op = "fractional_max_pool3d_backward";
  TORCH_CHECK((self.dim() == 4 || self.dim() == 5) && output_size.size() == 3, op,
              ": expected a 4D or 5D input and three output sizes, but got ", self.sizes(), " and ", output_size);
  backward(op, grad_output, output_size, indices, prepare_result(op, grad_input, self.sizes(), self.scalar_type()));
  return grad_input;
}

INGOT_IMPL(fractional_max_pool3d_backward)
(const Tensor& grad_output, const Tensor& self, IntArrayRef kernel_size, IntArrayRef output_size,
 const Tensor& indices) {
  Tensor out = at::empty({0}, self.options());
  return op_fractional_max_pool3d_backward_grad_input::impl(grad_output, self, kernel_size, output_size, indices, out);
}

}  // namespace ingot
