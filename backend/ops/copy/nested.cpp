// Just enough of nested tensors for nn.TransformerEncoder, which makes one out of a padded batch at inference.
#include <ATen/ops/_nested_from_padded_native.h>
#include <ATen/ops/_nested_tensor_size_native.h>
#include <ATen/ops/_transformer_encoder_layer_fwd.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/to_padded_tensor_native.h>

#include "backend/op.h"
#include "generated/ops/copy/nested.h"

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

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, m) {
  m.impl("_nested_tensor_size", &at::native::_nested_tensor_size);
  m.impl("_transformer_encoder_layer_fwd", &encoder_layer);
  m.impl("to_padded_tensor", &at::native::NestedTensor_to_padded_tensor_generic);
}

}  // namespace

INGOT_REUSE("_nested_tensor_from_mask _nested_tensor_from_mask_left_aligned");

INGOT_IMPL(_nested_from_padded)(const Tensor& padded, const Tensor& cpu_nested_shape_example,
                                bool fuse_transform_0213) {
  return at::native::nested_from_padded_generic(padded, cpu_nested_shape_example, fuse_transform_0213);
}

}  // namespace ingot
