// PyTorch sends every convolution here, once it has dealt with complex numbers and empty batches. A transposed one is
// the input gradient of a plain one, so it swaps the roles of input and output.
#include "generated/ops/conv/convolution.h"

#include "backend/engines/conv/convolution.h"
#include "backend/op.h"

namespace ingot {
namespace {

void check_like_input(const char* op, const Tensor& input, const char* name, const Tensor& tensor) {
  TORCH_CHECK(!tensor.defined() || input.options().type_equal(tensor.options()), op, ": Input type (", input.toString(),
              ") and ", name, " type (", tensor.toString(), ") should be the same");
}

// Checks the arguments too.
at::DimVector output_sizes(const char* op, const Convolution& convolution, const Tensor& input, const Tensor& weight,
                           bool transposed, IntArrayRef output_padding) {
  const auto& [stride, padding, dilation, groups] = convolution;
  check_like_input(op, input, "weight", weight);
  check_dtype(op, input.scalar_type(), kReals);
  const int64_t axes = input.dim() - 2;
  TORCH_CHECK(axes >= 1 && axes <= 3 && weight.dim() == input.dim(), op,
              ": expected an input and a weight with 1 to 3 spatial dimensions, but got sizes ", input.sizes(), " and ",
              weight.sizes());
  for (const IntArrayRef values : {stride, padding, dilation, output_padding}) {
    TORCH_CHECK(std::ssize(values) == axes, op, ": expected a value for each of ", axes, " dimensions, but got ",
                values);
  }
  TORCH_CHECK(groups > 0 && weight.size(0) % groups == 0 &&
                  input.size(1) == (transposed ? weight.size(0) : weight.size(1) * groups),
              op, ": an input of size ", input.sizes(), " does not suit a weight of size ", weight.sizes(), " in ",
              groups, " groups");

  at::DimVector sizes{input.size(0), transposed ? weight.size(1) * groups : weight.size(0)};
  for (int64_t axis = 0; axis < axes; ++axis) {
    TORCH_CHECK(weight.size(2 + axis) > 0 && stride[axis] > 0 && dilation[axis] > 0, op,
                ": kernel size, stride and dilation should be greater than zero, but got ", weight.sizes().slice(2),
                ", ", stride, " and ", dilation);
    const int64_t window = (dilation[axis] * (weight.size(2 + axis) - 1)) + 1;
    const int64_t size = input.size(2 + axis);
    if (transposed) {
      TORCH_CHECK(output_padding[axis] < std::max(stride[axis], dilation[axis]), op,
                  ": output padding must be smaller than either stride or dilation, but got ", output_padding, ", ",
                  stride, " and ", dilation);
      sizes.push_back(((size - 1) * stride[axis]) + window + output_padding[axis] - (2 * padding[axis]));
    } else {
      sizes.push_back((size + (2 * padding[axis]) - window + stride[axis]) / stride[axis]);
    }
    TORCH_CHECK(sizes.back() > 0, op, ": Output size is too small: an input of size ", input.sizes(), " gives ",
                sizes.back(), " along dimension ", 2 + axis);
  }
  return sizes;
}

// As with cuDNN, either operand can ask for channels last, except in double.
at::TensorOptions result_options(const Tensor& input, const Tensor& weight) {
  at::MemoryFormat format = input.suggest_memory_format();
  if (format == at::MemoryFormat::Contiguous) format = weight.suggest_memory_format();
  return input.options().memory_format(input.scalar_type() == at::kDouble ? at::MemoryFormat::Contiguous : format);
}

void apply(const Convolution& convolution, bool transposed, const Tensor& out, const Tensor& in, const Tensor& weight,
           const Tensor& bias = {}) {
  if (in.numel() == 0 || out.numel() == 0) {
    bias.defined() ? out.movedim(1, -1).copy_(bias) : out.zero_();
  } else if (transposed) {
    convolution.transpose(out, in, weight, bias);
  } else {
    convolution.forward(out, in, weight, bias);
  }
}

}  // namespace

INGOT_IMPL(convolution_overrideable)
(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias, IntArrayRef stride, IntArrayRef padding,
 IntArrayRef dilation, bool transposed, IntArrayRef output_padding, int64_t groups) {
  const char* op = "convolution";
  const Convolution convolution{stride, padding, dilation, groups};
  const at::DimVector sizes = output_sizes(op, convolution, input, weight, transposed, output_padding);
  const Tensor addend = bias.value_or(Tensor());
  check_like_input(op, input, "bias", addend);
  TORCH_CHECK(!addend.defined() || addend.sizes() == IntArrayRef(sizes[1]), op, ": expected a bias of size [", sizes[1],
              "], but got ", addend.sizes());
  Tensor output = at::empty(sizes, result_options(input, weight));
  apply(convolution, transposed, output, input, weight, addend);
  return output;
}

INGOT_IMPL(convolution_backward_overrideable)
(const Tensor& grad_output, const Tensor& input, const Tensor& weight, IntArrayRef stride, IntArrayRef padding,
 IntArrayRef dilation, bool transposed, IntArrayRef output_padding, int64_t groups, std::array<bool, 3> output_mask) {
  const char* op = "convolution_backward";
  const Convolution convolution{stride, padding, dilation, groups};
  const at::DimVector sizes = output_sizes(op, convolution, input, weight, transposed, output_padding);
  check_like_input(op, input, "grad_output", grad_output);
  TORCH_CHECK(grad_output.sizes() == IntArrayRef(sizes), op, ": expected grad_output of size ", IntArrayRef(sizes),
              ", but got ", grad_output.sizes());
  const at::TensorOptions options = result_options(input, weight);

  // The weight's goes first, so that its temporaries are gone before the input's takes memory.
  Tensor grad_input;
  Tensor grad_weight;
  Tensor grad_bias;
  if (output_mask[1]) {
    grad_weight = at::empty(weight.sizes(), options);
    if (input.numel() == 0 || grad_output.numel() == 0) {
      grad_weight.zero_();
    } else {
      convolution.weight_gradient(grad_weight, transposed ? grad_output : input, transposed ? input : grad_output);
    }
  }
  if (output_mask[0]) {
    grad_input = at::empty(input.sizes(), options);
    apply(convolution, !transposed, grad_input, grad_output, weight);
  }
  if (output_mask[2]) grad_bias = grad_output.sum(IntArrayRef({0, 2, 3, 4}).slice(0, input.dim() - 1));
  return {grad_input, grad_weight, grad_bias};
}

}  // namespace ingot
