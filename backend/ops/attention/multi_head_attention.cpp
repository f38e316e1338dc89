// The ops behind the inference paths of nn.MultiheadAttention and nn.TransformerEncoderLayer. They are made of other
// ops.
#include <ATen/ops/linear.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <cmath>
#include <limits>

#include "backend/op.h"
#include "generated/ops/attention/multi_head_attention.h"

namespace ingot {
namespace {

constexpr const char* kOp = "multi_head_attention";
constexpr int64_t kKeyPaddingMask = 1;  // PyTorch's `mask_type` for [batch, keys]; the others broadcast as they are

// From [batch, length, embedding] to [batch, heads, length, embedding / heads].
Tensor split_heads(const Tensor& tensor, int64_t heads) {
  return tensor.unflatten(2, {heads, tensor.size(2) / heads}).transpose(1, 2);
}

std::vector<Tensor> project(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& weight,
                            const Tensor& bias) {
  if (query.is_same(key) && key.is_same(value)) return at::linear(query, weight, bias).chunk(3, 2);
  const std::vector<Tensor> weights = weight.chunk(3);
  const std::vector<Tensor> biases = bias.chunk(3);
  return {at::linear(query, weights[0], biases[0]), at::linear(key, weights[1], biases[1]),
          at::linear(value, weights[2], biases[2])};
}

}  // namespace

INGOT_REUSE("_transformer_encoder_layer_fwd");

INGOT_IMPL(_native_multi_head_attention)
(const Tensor& query, const Tensor& key, const Tensor& value, int64_t embed_dim, int64_t num_head,
 const Tensor& qkv_weight, const Tensor& qkv_bias, const Tensor& proj_weight, const Tensor& proj_bias,
 const std::optional<Tensor>& mask, bool need_weights, bool average_attn_weights, std::optional<int64_t> mask_type) {
  for (const Tensor* input : {&query, &key, &value}) {
    TORCH_CHECK(input->dim() == 3 && input->size(2) == embed_dim, kOp, ": expected an input of shape [batch, length, ",
                embed_dim, "], but got ", input->sizes());
  }
  TORCH_CHECK(num_head > 0 && embed_dim % num_head == 0, kOp, ": embed_dim must be a multiple of the number of heads");
  TORCH_CHECK(
      qkv_weight.sizes() == IntArrayRef({3 * embed_dim, embed_dim}) && qkv_bias.sizes() == IntArrayRef(3 * embed_dim),
      kOp, ": the input projection does not match embed_dim");

  const std::vector<Tensor> qkv = project(query, key, value, qkv_weight, qkv_bias);
  const Tensor queries = split_heads(qkv[0], num_head);
  const Tensor keys = split_heads(qkv[1], num_head);
  const Tensor values = split_heads(qkv[2], num_head);
  const auto project_out = [&](const Tensor& attended) {
    return at::linear(attended.transpose(1, 2).flatten(2), proj_weight, proj_bias);
  };
  Tensor hidden;
  if (mask && mask->defined()) {
    hidden = mask->to(at::kBool);  // as on other devices, a float mask hides wherever it is not 0
    if (mask_type == kKeyPaddingMask) hidden = hidden.unsqueeze(1).unsqueeze(1);
  }
  if (!need_weights) {
    const auto allowed = hidden.defined() ? std::optional(hidden.logical_not()) : std::nullopt;
    return {project_out(at::scaled_dot_product_attention(queries, keys, values, allowed)), Tensor()};
  }

  const double scale = std::sqrt(static_cast<double>(num_head) / static_cast<double>(embed_dim));
  const Tensor scores = queries.mul(scale).matmul(keys.mT());
  if (hidden.defined()) scores.masked_fill_(hidden, -std::numeric_limits<double>::infinity());
  const Tensor weights = scores.softmax(-1);
  return {project_out(weights.matmul(values)), average_attn_weights ? weights.mean(1) : weights};
}

}  // namespace ingot
