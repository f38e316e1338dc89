#include "backend/engines/attention/wide_heads.h"

#include <ATen/ops/_softmax_backward_data.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "backend/engines/gemm/matmul.h"

namespace ingot {
namespace {

constexpr const char* kOp = "scaled_dot_product_attention";

// Its tensors are [batch * heads, rows, columns].
class Bands {
 public:
  explicit Bands(const Attention& attention)
      : key(for_each_head(attention, attention.key)),
        value(for_each_head(attention, attention.value)),
        of_(attention) {}

  // A band's scores take about as much memory as the queries and the result, and fill whole tiles.
  void for_each(const auto& visit) const {
    constexpr int64_t kTile = 64;
    constexpr int64_t kLongSequence = 2048;  // from which fewer, larger products are worth more memory
    const int64_t queries = of_.query.size(2);
    const int64_t share = queries * of_.query.size(3) / key.size(1) / (queries < kLongSequence ? 4 : 1);
    const int64_t rows = std::max(share / kTile, int64_t{1}) * kTile;
    for (int64_t first = 0; first < queries; first += rows) {
      visit([&](const Tensor& tensor) { return tensor.slice(2, first, first + rows); }, first);
    }
  }

  // The weights in float. `logsumexp` may be undefined.
  Tensor weights(const auto& band, int64_t first, const Tensor& logsumexp = {}) const {
    const Tensor query = band(of_.query);
    const Tensor flat = unrounded_product(kOp, query.flatten(0, 1), key.mT(), of_.scale);
    const Tensor scores = flat.unflatten(0, query.sizes().slice(0, 2));
    if (of_.mask.defined())
      scores.add_(band(of_.mask.expand({query.size(0), query.size(1), of_.query.size(2), key.size(1)})));
    if (of_.causal)
      scores.masked_fill_(scores.new_ones(scores.sizes().slice(2), at::kBool).triu_(first + 1), -INFINITY);
    const Tensor result = scores.softmax(-1);
    const Tensor greatest = scores.amax(-1);
    const Tensor is_hidden = greatest.eq(-INFINITY);
    if (of_.mask.defined()) result.masked_fill_(is_hidden.unsqueeze(-1), 0);
    // The greatest weight is that of the greatest score.
    if (logsumexp.defined())
      band(logsumexp).copy_(greatest.sub(result.amax(-1).log()).masked_fill_(is_hidden, -INFINITY));
    return result.flatten(0, 1);
  }

  Tensor key, value;

 private:
  static Tensor for_each_head(const Attention& attention, const Tensor& shared) {
    const int64_t group = attention.query.size(1) / shared.size(1);
    return shared.unsqueeze(2).expand({-1, -1, group, -1, -1}).flatten(0, 2);
  }

  const Attention& of_;
};

void store(const Tensor& out, const Tensor& flat) {
  out.copy_(flat.unflatten(0, out.sizes().slice(0, 2)));
}

void store_sum_of_groups(const Tensor& out, const Tensor& flat) {
  out.copy_(flat.unflatten(0, {out.size(0), out.size(1), -1}).sum(2));
}

}  // namespace

void attend_in_bands(const Attention& attention, const Tensor& out, const Tensor& logsumexp) {
  const Bands bands(attention);
  bands.for_each([&](const auto& band, int64_t first) {
    const Tensor weights = bands.weights(band, first, logsumexp).to(out.scalar_type());
    store(band(out), unrounded_product(kOp, weights, bands.value, 1));
  });
}

void attend_in_bands_backward(const Attention& attention, const Tensor& grad_out, const AttentionGradients& gradients) {
  const Bands bands(attention);
  const ScalarType dtype = grad_out.scalar_type();
  const Tensor grad_key = at::zeros(bands.key.sizes(), grad_out.options().dtype(at::kFloat));
  const Tensor grad_value = at::zeros(bands.value.sizes(), grad_key.options());
  bands.for_each([&](const auto& band, int64_t first) {
    const Tensor weights = bands.weights(band, first);
    const Tensor slopes = band(grad_out).flatten(0, 1);
    const Tensor grad_scores =
        at::_softmax_backward_data(unrounded_product(kOp, slopes, bands.value.mT(), 1), weights, -1, at::kFloat)
            .to(dtype);
    if (gradients.query.defined()) {
      store(band(gradients.query), unrounded_product(kOp, grad_scores, bands.key, attention.scale));
    }
    if (!gradients.key.defined()) return;
    grad_key.add_(unrounded_product(kOp, grad_scores.mT(), band(attention.query).flatten(0, 1), attention.scale));
    grad_value.add_(unrounded_product(kOp, weights.to(dtype).mT(), slopes, 1));
  });
  if (!gradients.key.defined()) return;
  store_sum_of_groups(gradients.key, grad_key);
  store_sum_of_groups(gradients.value, grad_value);
}

}  // namespace ingot
