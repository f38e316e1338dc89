// scaled_dot_product_attention. PyTorch asks which way to run it, and then calls the fused ops or its own composite.
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/stack.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "backend/device/empty.h"
#include "backend/device/generator.h"
#include "backend/engines/attention/attention.h"
#include "backend/engines/attention/wide_heads.h"
#include "backend/op.h"
#include "generated/ops/attention/attention.h"

namespace ingot {
namespace {

constexpr const char* kOp = "scaled_dot_product_attention";

// Why the fused kernels cannot take these tensors, or null. Sizes are symbolic while torch.compile traces.
const char* obstacle(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask, bool grouped,
                     double dropout) {
  constexpr int64_t kLongest = INT32_MAX;
  if (!kComputedInFloat.contains(query.scalar_type())) {
    return "the dtype must be float16, bfloat16 or float32";
  }
  for (const Tensor* input : {&query, &key, &value}) {
    if (input->is_nested() || input->dim() != 4) return "query, key and value must be dense and have 4 dimensions";
    if (input->scalar_type() != query.scalar_type()) return "query, key and value must have one dtype";
    const c10::SymIntArrayRef sizes = input->sym_sizes();
    if (input->sym_numel() == 0) return "query, key and value must not be empty";
    if (sizes[0] != query.sym_size(0)) return "query, key and value must have one batch size";
    if (dropout > 0 && sizes[3] > kMaxHeadDim) return "with dropout, the head size must be at most 256";
    if (!sizes[2].is_symbolic() && sizes[2] > kLongest) return "a sequence must be shorter than 2^31";
  }
  const c10::SymIntArrayRef q = query.sym_sizes();
  const c10::SymIntArrayRef k = key.sym_sizes();
  if (const c10::SymInt heads = q[0] * q[1]; !heads.is_symbolic() && heads > kLongest) {
    return "a batch must have fewer than 2^31 heads";
  }
  if (q[3] != k[3]) return "query and key must have one head size";
  if (k[1] != value.sym_size(1) || k[2] != value.sym_size(2)) return "key and value must agree in heads and length";
  if (q[1] != k[1] && k[1] != 1 && !(grouped && q[1] % k[1] == 0)) return "the heads of query and key do not match";
  if (!mask.defined()) return nullptr;
  if (mask.device() != query.device()) return "the mask must be on the query's device";
  if (!at::is_expandable_to(mask.sym_sizes(), c10::SymIntArrayRef({q[0], q[1], q[2], k[2]}))) {
    return "the mask must broadcast to [batch, heads, queries, keys]";
  }
  return nullptr;
}

int64_t choose_backend(const Tensor& query, const Tensor& key, const Tensor& value,
                       const std::optional<Tensor>& attn_mask, double dropout_p, bool /*is_causal*/,
                       std::optional<double> /*scale*/, bool enable_gqa) {
  const Tensor mask = attn_mask.value_or(Tensor());
  const char* reason = obstacle(query, key, value, mask, enable_gqa, dropout_p);
  if (mask.defined() && mask.requires_grad() && at::GradMode::is_enabled())
    reason = "the mask must not need a gradient";
  for (const Tensor* input : {&query, &key, &value, &mask}) {
    if (input->key_set().has_any(c10::functorch_transforms_ks)) reason = "they do not support torch.func";
  }

  // Our kernels stand in for each of CUDA's.
  at::Context& context = at::globalContext();
  const auto is_enabled = [&](at::SDPBackend backend) {
    switch (backend) {
      case at::SDPBackend::math: return context.userEnabledMathSDP();
      case at::SDPBackend::flash_attention: return context.userEnabledFlashSDP();
      case at::SDPBackend::efficient_attention: return context.userEnabledMemEfficientSDP();
      case at::SDPBackend::cudnn_attention: return context.userEnabledCuDNNSDP();
      default: return context.userEnabledOverrideableSDP();
    }
  };
  for (const at::SDPBackend backend : context.sDPPriorityOrder()) {
    if (!is_enabled(backend)) continue;
    if (backend == at::SDPBackend::math) return static_cast<int64_t>(backend);
    if (!reason) return static_cast<int64_t>(at::SDPBackend::overrideable);
  }
  TORCH_CHECK(reason, kOp, ": No available kernel. Every backend is disabled");
  TORCH_CHECK(false, kOp, ": No available kernel. The math backend is disabled, and for the fused kernels ", reason);
}

Attention checked_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                            double dropout, bool causal, std::optional<double> scale) {
  const char* reason = obstacle(query, key, value, mask, true, dropout);
  TORCH_CHECK(!reason, kOp, ": ", reason);
  TORCH_CHECK(!mask.defined() || mask.scalar_type() == at::kFloat || mask.scalar_type() == query.scalar_type(), kOp,
              ": the mask must be float32 or have the query's dtype, but it is ", mask.scalar_type());
  TORCH_CHECK(dropout >= 0 && dropout <= 1, kOp, ": dropout probability has to be between 0 and 1, but got ", dropout);
  return {query,  key,     value, mask, scale.value_or(1 / std::sqrt(static_cast<double>(query.size(3)))),
          causal, dropout, {}};
}

// With no gaps, and its axes in the order of the model's. That is what PyTorch's meta kernels promise, and it makes
// the transposition that usually follows free.
Tensor empty_in_layout_of(const Tensor& model, int64_t width) {
  if (width == model.size(3)) {
    if (model.is_non_overlapping_and_dense()) return empty_tensor(model.sizes(), model.strides(), model.options());
    return empty_tensor(model.sizes(), at::infer_dense_strides(model.sizes(), model.strides()), model.options());
  }
  const std::array<int64_t, 4> sizes{model.size(0), model.size(1), model.size(2), width};
  std::array<int64_t, 4> innermost_first{3, 2, 1, 0};
  std::ranges::stable_sort(innermost_first, {}, [&](int64_t axis) { return model.stride(axis); });
  std::array<int64_t, 4> strides{};
  int64_t stride = 1;
  for (const int64_t axis : innermost_first) strides[axis] = std::exchange(stride, stride * sizes[axis]);
  return empty_tensor(sizes, strides, model.options());
}

// The seed or the offset. It is on the CPU, so that the backward pass reads it without waiting, unless only the device
// will know it.
Tensor saved_word(const RandomSource& random, uint64_t word, size_t offset) {
  if (random.is_stored()) {
    Tensor tensor = empty_tensor({}, {}, at::device(kIngot).dtype(at::kLong));
    current_stream().copy(writable_span(tensor), random.stored.subspan(offset, sizeof word));
    return tensor;
  }
  Tensor tensor = at::detail::empty_cpu({}, at::kLong);
  *tensor.mutable_data_ptr<int64_t>() = static_cast<int64_t>(word);
  return tensor;
}

}  // namespace

INGOT_STUB("", _fused_sdp_choice_stub, choose_backend);

INGOT_IMPL(_fused_sdp_choice)
(const Tensor& query, const Tensor& key, const Tensor& value, const std::optional<Tensor>& attn_mask, double dropout_p,
 bool is_causal, std::optional<double> scale, bool enable_gqa) {
  return choose_backend(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa);
}

INGOT_IMPL(_scaled_dot_product_fused_attention_overrideable)
(const Tensor& query, const Tensor& key, const Tensor& value, const std::optional<Tensor>& attn_bias, double dropout_p,
 bool is_causal, bool return_debug_mask, std::optional<double> scale) {
  TORCH_CHECK_NOT_IMPLEMENTED(!return_debug_mask, kOp, ": return_debug_mask is not supported");
  Attention attention = checked_attention(query, key, value, attn_bias.value_or(Tensor()), dropout_p, is_causal, scale);
  if (dropout_p > 0) attention.random = next_sequence(std::nullopt);
  Tensor out = empty_in_layout_of(query, value.size(3));
  Tensor logsumexp = empty_tensor(query.sizes().slice(0, 3), {}, query.options().dtype(at::kFloat));
  (has_wide_heads(attention) ? attend_in_bands : attend)(attention, out, logsumexp);
  return {std::move(out),
          std::move(logsumexp),
          Tensor(),
          Tensor(),
          query.size(2),
          key.size(2),
          saved_word(attention.random, attention.random.value.seed, offsetof(RandomSequence, seed)),
          saved_word(attention.random, attention.random.value.offset, offsetof(RandomSequence, offset)),
          Tensor()};
}

INGOT_IMPL(_scaled_dot_product_fused_attention_overrideable_backward)
(const Tensor& grad_out, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& attn_bias,
 std::array<bool, 4> grad_input_mask, const Tensor& out, const Tensor& logsumexp, const Tensor& /*cum_seq_q*/,
 const Tensor& /*cum_seq_k*/, int64_t /*max_q*/, int64_t /*max_k*/, double dropout_p, bool is_causal,
 const Tensor& philox_seed, const Tensor& philox_offset, std::optional<double> scale) {
  if (!grad_out.defined()) return {};
  TORCH_CHECK_NOT_IMPLEMENTED(!grad_input_mask[3] || !attn_bias.defined(), kOp,
                              ": the fused kernels give the mask no gradient");
  Attention attention = checked_attention(query, key, value, attn_bias, dropout_p, is_causal, scale);
  const std::array<int64_t, 4> sizes{query.size(0), query.size(1), query.size(2), value.size(3)};
  for (const Tensor* result : {&out, &grad_out}) {
    TORCH_CHECK(result->sizes() == IntArrayRef(sizes) && result->scalar_type() == query.scalar_type(), kOp,
                ": the output and its gradient must be ", query.scalar_type(), " tensors of shape ",
                IntArrayRef(sizes));
  }
  TORCH_CHECK(logsumexp.sizes() == query.sizes().slice(0, 3) && logsumexp.scalar_type() == at::kFloat, kOp,
              ": logsumexp must have a float32 for each query");
  Tensor sequence;
  if (dropout_p > 0 && !philox_seed.is_cpu()) {
    sequence = at::stack({philox_seed.reshape({}), philox_offset.reshape({})}).to(at::kLong);
    attention.random.stored = readable_span(sequence);
  } else if (dropout_p > 0) {
    attention.random.value = {static_cast<uint64_t>(philox_seed.item<int64_t>()),
                              static_cast<uint64_t>(philox_offset.item<int64_t>())};
  }

  AttentionGradients gradients;
  if (grad_input_mask[0]) gradients.query = empty_in_layout_of(query, query.size(3));
  if (grad_input_mask[1] || grad_input_mask[2]) {
    gradients.key = empty_in_layout_of(key, key.size(3));
    gradients.value = empty_in_layout_of(value, value.size(3));
  }
  if (has_wide_heads(attention)) {
    attend_in_bands_backward(attention, grad_out, gradients);
  } else {
    attend_backward(attention, out, logsumexp.contiguous(), grad_out, gradients);
  }
  return {gradients.query, gradients.key, gradients.value, Tensor()};
}

}  // namespace ingot
