// Nested tensors of the strided layout. nn.TransformerEncoder makes one out of a padded batch at inference.
#include <ATen/OpMathType.h>
#include <ATen/native/layer_norm.h>
#include <ATen/ops/_nested_from_padded_native.h>
#include <ATen/ops/_transformer_encoder_layer_fwd.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/bmm_native.h>
#include <ATen/ops/native_layer_norm.h>
#include <ATen/ops/native_layer_norm_backward.h>
#include <ATen/ops/to_padded_tensor_native.h>

#include "backend/device/layouts.h"
#include "backend/op.h"
#include "generated/ops/nested/strided.h"

namespace ingot {
namespace {

// Pads the sequences again, and hides the padding with a mask.
Tensor encoder_layer(const Tensor& src, int64_t embed_dim, int64_t num_heads, const Tensor& qkv_weight,
                     const Tensor& qkv_bias, const Tensor& proj_weight, const Tensor& proj_bias, bool use_gelu,
                     bool norm_first, double eps, const Tensor& norm_weight_1, const Tensor& norm_bias_1,
                     const Tensor& norm_weight_2, const Tensor& norm_bias_2, const Tensor& ffn_weight_1,
                     const Tensor& ffn_bias_1, const Tensor& ffn_weight_2, const Tensor& ffn_bias_2,
                     const std::optional<Tensor>& mask, std::optional<int64_t>) {
  constexpr int64_t kKeyPaddingMask = 1;
  TORCH_CHECK(!mask || !mask->defined(), "transformer_encoder_layer: a nested input takes no mask");
  const Tensor sizes = src._nested_tensor_size();
  const Tensor padded = src.to_padded_tensor(0);
  const Tensor padding = at::arange(padded.size(1), sizes.options()).ge(sizes.slice(1, 0, 1)).to(src.device());
  const Tensor output = at::_transformer_encoder_layer_fwd(
      padded, embed_dim, num_heads, qkv_weight, qkv_bias, proj_weight, proj_bias, use_gelu, norm_first, eps,
      norm_weight_1, norm_bias_1, norm_weight_2, norm_bias_2, ffn_weight_1, ffn_bias_1, ffn_weight_2, ffn_bias_2,
      padding, kKeyPaddingMask);
  return at::native::nested_from_padded_generic(output, sizes);
}

void deliver(const Tensor& result, const Tensor& out) {
  if (out.defined()) out.view(result.sizes()).copy_(result);
}

// PyTorch's nested layer norm calls these two on its buffers.
void layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t rows, int64_t length, double eps,
                Tensor* out, Tensor* mean, Tensor* rstd) {
  const auto results = at::native_layer_norm(x.view({rows, length}), length, weight.flatten(), bias.flatten(), eps);
  deliver(std::get<0>(results), *out);
  deliver(std::get<1>(results), *mean);
  deliver(std::get<2>(results), *rstd);
}

void layer_norm_backward(const Tensor& grad, const Tensor& x, const Tensor& mean, const Tensor& rstd,
                         const Tensor& weight, int64_t rows, int64_t length, Tensor* grad_x, Tensor* grad_weight,
                         Tensor* grad_bias) {
  const auto statistic = [&](const Tensor& saved) { return saved.to(at::toOpMathType(x.scalar_type())); };
  const auto results =
      at::native_layer_norm_backward(grad.view({rows, length}), x.view({rows, length}), length, statistic(mean),
                                     statistic(rstd), weight.flatten(), weight.flatten(), {true, true, true});
  deliver(std::get<0>(results), *grad_x);
  deliver(std::get<1>(results), *grad_weight);
  deliver(std::get<2>(results), *grad_bias);
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, m) {
  using torch::CppFunction;
  register_layout(m, c10::DispatchKey::NestedTensorCPU, kNestedTensorOps,
                  {{"_transformer_encoder_layer_fwd", CppFunction(&encoder_layer)},
                   {"bmm", CppFunction(&at::native::bmm_nested)},
                   {"to_padded_tensor", CppFunction(&at::native::NestedTensor_to_padded_tensor_generic)}});
}

}  // namespace

INGOT_LIST_OPS(NestedTensor);
INGOT_REUSE("_nested_tensor_from_mask _nested_tensor_from_mask_left_aligned _nested_view_from_buffer");
INGOT_REUSE("_nested_compute_contiguous_strides_offsets");
INGOT_STUB("", LayerNormKernel, layer_norm);
INGOT_STUB("", LayerNormBackwardKernel, layer_norm_backward);

INGOT_IMPL(_nested_from_padded)(const Tensor& padded, const Tensor& cpu_nested_shape_example,
                                bool fuse_transform_0213) {
  return at::native::nested_from_padded_generic(padded, cpu_nested_shape_example, fuse_transform_0213);
}

}  // namespace ingot
