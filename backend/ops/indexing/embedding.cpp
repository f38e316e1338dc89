// Embeddings and bags of them. The forward pass of a plain embedding is PyTorch's own, which calls index_select.
#include "generated/ops/indexing/embedding.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "backend/engines/indexing/indexing.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "kernels/indexing/embedding_params.h"

namespace ingot {
namespace {

const KernelTemplate kBag("indexing/embedding.metal", "embedding_bag");
const KernelTemplate kSampleWeightGradients("indexing/embedding.metal", "sample_weight_gradients");

constexpr std::array kModeNames{"BagMode::Sum", "BagMode::Mean", "BagMode::Max"};

void check_indices(const char* op, const char* name, const Tensor& indices) {
  TORCH_CHECK(indices.scalar_type() == at::kLong || indices.scalar_type() == at::kInt, op, ": expected ", name,
              " of scalar type Long or Int, but got ", indices.scalar_type());
}

void check_matrix(const char* op, const char* name, const Tensor& matrix) {
  check_dtype(op, matrix.scalar_type(), kFloats);
  TORCH_CHECK(matrix.dim() == 2, op, ": ", name, " has to be a 2D Tensor, but got Tensor of dimension ", matrix.dim());
}

void check_one_per_index(const char* op, const char* name, const Tensor& values, const Tensor& indices) {
  TORCH_CHECK(values.dim() == 1 && values.numel() == indices.numel(), op, ": expected ", name,
              " to be 1D with an element for each of the ", indices.numel(), " indices, but got shape ",
              values.sizes());
}

BagMode checked_mode(const char* op, int64_t mode, const Tensor& weights, const Tensor& indices, ScalarType dtype) {
  TORCH_CHECK(mode >= 0 && mode < std::ssize(kModeNames), op, ": mode has to be 0 (sum), 1 (mean) or 2 (max)");
  if (weights.defined()) {
    TORCH_CHECK(mode == 0, op, ": per_sample_weights is only supported for mode='sum'");
    TORCH_CHECK(weights.scalar_type() == dtype, op, ": expected per_sample_weights to have the same type as weight (",
                dtype, "), but got ", weights.scalar_type());
    check_one_per_index(op, "per_sample_weights", weights, indices);
  }
  return static_cast<BagMode>(mode);
}

// How many features one access moves, of the table and of a contiguous tensor with as many columns.
int64_t pack_of(const Tensor& table, const Tensor& dense) {
  const int64_t pack = pack_width({table, dense});
  return table.stride(1) == 1 && table.size(1) % pack == 0 && table.stride(0) % pack == 0 ? pack : 1;
}

BagParams params_of(const Tensor& table, const Tensor& indices, const Tensor& offsets, int64_t bags,
                    int64_t padding_idx, int64_t team_size) {
  return {.indices = indices.numel(),
          .offsets = offsets.numel(),
          .bags = bags,
          .rows = table.size(0),
          .features = table.size(1),
          .row_stride = table.stride(0),
          .feature_stride = table.stride(1),
          .padding_index = padding_idx,
          .team_size = static_cast<uint32_t>(team_size)};
}

// Also returns each index's bag, each bag's size without padding, and for "max" the rows that won, or -1.
std::tuple<Tensor, Tensor, Tensor, Tensor> reduce_bags(const Tensor& table, const Tensor& indices,
                                                       const Tensor& offsets, int64_t mode_number,
                                                       const Tensor& weights, bool include_last_offset,
                                                       int64_t padding_idx) {
  constexpr const char* kOp = "embedding_bag";
  check_matrix(kOp, "weight", table);
  check_indices(kOp, "indices", indices);
  check_indices(kOp, "offsets", offsets);
  TORCH_CHECK(indices.dim() == 1 || indices.dim() == 2, kOp,
              ": input has to be a 1D or 2D Tensor, but got Tensor of dimension ", indices.dim());
  TORCH_CHECK(offsets.dim() == 1, kOp, ": offsets has to be a 1D Tensor, but got Tensor of dimension ", offsets.dim());
  const BagMode mode = checked_mode(kOp, mode_number, weights, indices, table.scalar_type());
  const int64_t bags = offsets.numel() - (include_last_offset ? 1 : 0);
  TORCH_CHECK(bags >= 0, kOp, ": include_last_offset needs at least one offset");

  const ScalarType id = c10::promoteTypes(indices.scalar_type(), offsets.scalar_type());
  const at::TensorOptions ids = table.options().dtype(id);
  const Tensor out = at::empty({bags, table.size(1)}, table.options());
  const Tensor bag_of = at::empty({indices.numel()}, ids);
  const Tensor sizes = at::empty(offsets.sizes(), ids);
  const Tensor winners = mode == BagMode::Max ? at::empty(out.sizes(), ids) : at::empty({0}, ids);
  if (offsets.numel() == 0) bag_of.zero_();

  const int64_t pack = pack_of(table, out);
  const int64_t team_size = std::min<int64_t>(next_power_of_two(table.size(1) / pack), kTeamGroupSize);
  launch(kBag(table.scalar_type(), id, pack, kModeNames.at(mode_number)), team_grid(offsets.numel(), team_size),
         writes(out), writes(bag_of), writes(sizes), writes(winners), reads(table), reads_dense(indices.to(id)),
         reads_dense(offsets.to(id)), reads_dense(weights),
         params_of(table, indices, offsets, bags, padding_idx, team_size), error_sink(kOp));
  return {out, bag_of, sizes, winners};
}

// `grad` holds the sum of what each row of the table contributed to.
Tensor finish_gradient(const char* op, Tensor grad, const Tensor& indices, int64_t padding_idx, bool by_frequency) {
  if (by_frequency) {
    const at::TensorOptions counting = grad.options().dtype(at::kInt);
    const Tensor counts = at::zeros({grad.size(0), 1}, counting);
    update_selected(select_slices(op, counts, 0, indices), at::ones({}, counting), Update::Add);
    grad.div_(counts.clamp_min_(1));
  }
  if (padding_idx >= 0 && padding_idx < grad.size(0)) grad.select(0, padding_idx).zero_();
  return grad;
}

}  // namespace

INGOT_IMPL(embedding_dense_backward)
(const Tensor& grad_output, const Tensor& indices, int64_t num_weights, int64_t padding_idx, bool scale_grad_by_freq) {
  constexpr const char* kOp = "embedding_backward";
  at::checkScalarTypes(kOp, {indices, "indices", 2}, {at::kLong, at::kInt});
  const int64_t features = grad_output.size(-1);
  const Tensor grad = at::zeros({num_weights, features}, grad_output.options());
  update_selected(select_slices(kOp, grad, 0, indices), grad_output.reshape({indices.numel(), features}),
                  Update::AddInOrder);
  return finish_gradient(kOp, grad, indices, padding_idx, scale_grad_by_freq);
}

// A row that is named twice is assigned the same values twice.
INGOT_IMPL(embedding_renorm_)(Tensor& self, const Tensor& indices, double max_norm, double norm_type) {
  constexpr const char* kOp = "embedding_renorm_";
  check_matrix(kOp, "self", self);
  check_indices(kOp, "indices", indices);
  Selection selection = select_slices(kOp, self, 0, indices);
  selection.wraps = true;
  const Tensor rows = at::empty(selection.sizes, self.options());
  if (rows.numel() == 0) return self;
  read_selected(selection, rows);
  const Tensor norms = at::linalg_vector_norm(rows, norm_type, 1, true, at::toOpMathType(self.scalar_type()));
  rows.mul_(at::where(norms.gt(max_norm), norms.add(1e-7).reciprocal_().mul_(max_norm), 1));
  update_selected(selection, rows, Update::Assign);
  return self;
}

INGOT_IMPL(_embedding_bag)
(const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool /*scale_grad_by_freq*/, int64_t mode,
 bool /*sparse*/, const std::optional<Tensor>& per_sample_weights, bool include_last_offset, int64_t padding_idx) {
  return reduce_bags(weight, indices, offsets, mode, per_sample_weights.value_or(Tensor()), include_last_offset,
                     padding_idx);
}

INGOT_IMPL(_embedding_bag_forward_only)
(const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool /*scale_grad_by_freq*/, int64_t mode,
 bool /*sparse*/, const std::optional<Tensor>& per_sample_weights, bool include_last_offset, int64_t padding_idx) {
  return reduce_bags(weight, indices, offsets, mode, per_sample_weights.value_or(Tensor()), include_last_offset,
                     padding_idx);
}

INGOT_REUSE("_embedding_bag_backward");

INGOT_IMPL(_embedding_bag_dense_backward)
(const Tensor& grad, const Tensor& indices, const Tensor& offset2bag, const Tensor& bag_size,
 const Tensor& maximum_indices, int64_t num_weights, bool scale_grad_by_freq, int64_t mode,
 const std::optional<Tensor>& per_sample_weights, int64_t padding_idx) {
  constexpr const char* kOp = "embedding_bag_backward";
  check_matrix(kOp, "grad", grad);
  check_indices(kOp, "indices", indices);
  const Tensor weights = per_sample_weights.value_or(Tensor());
  const BagMode kind = checked_mode(kOp, mode, weights, indices, grad.scalar_type());
  Tensor table = at::zeros({num_weights, grad.size(1)}, grad.options());
  if (grad.numel() == 0 || indices.numel() == 0) return table;

  if (kind == BagMode::Max) {
    check_indices(kOp, "maximum_indices", maximum_indices);
    TORCH_CHECK(maximum_indices.sizes() == grad.sizes(), kOp, ": expected maximum_indices of shape ", grad.sizes(),
                ", but got ", maximum_indices.sizes());
    update_selected(select_elements(kOp, table, 0, maximum_indices.clamp_min(0)),
                    grad.masked_fill(maximum_indices.lt(0), 0), Update::Add);
    return table;
  }

  check_indices(kOp, "offset2bag", offset2bag);
  check_one_per_index(kOp, "offset2bag", offset2bag, indices);
  const ScalarType opmath = at::toOpMathType(grad.scalar_type());
  Tensor factors = weights.defined() ? weights.to(opmath) : Tensor();
  if (kind == BagMode::Mean) factors = bag_size.to(opmath).reciprocal().index_select(0, offset2bag);
  add_rows_in_order(kOp, table, indices, grad, offset2bag, factors);
  return finish_gradient(kOp, table, indices, padding_idx, scale_grad_by_freq);
}

INGOT_IMPL(_embedding_bag_per_sample_weights_backward)
(const Tensor& grad, const Tensor& weight, const Tensor& indices, const Tensor& offsets, const Tensor& offset2bag,
 int64_t mode, int64_t padding_idx) {
  constexpr const char* kOp = "embedding_bag_backward";
  TORCH_CHECK(mode == 0, kOp, ": per_sample_weights is only supported for mode='sum'");
  check_matrix(kOp, "grad", grad);
  check_matrix(kOp, "weight", weight);
  TORCH_CHECK(grad.scalar_type() == weight.scalar_type() && grad.size(1) == weight.size(1), kOp,
              ": expected grad and weight to have the same type and number of columns");
  check_indices(kOp, "indices", indices);
  check_indices(kOp, "offset2bag", offset2bag);
  check_one_per_index(kOp, "offset2bag", offset2bag, indices);

  Tensor out = at::empty({indices.numel()}, grad.options());
  const ScalarType id = c10::promoteTypes(indices.scalar_type(), offset2bag.scalar_type());
  const Dense slopes = reads_dense(grad);
  const int64_t pack = pack_of(weight, slopes.tensor());
  const int64_t team_size = choose_team_size(out.numel(), weight.size(1) / pack);
  launch(kSampleWeightGradients(weight.scalar_type(), id, pack), team_grid(out.numel(), team_size), writes(out), slopes,
         reads(weight), reads_dense(indices.to(id)), reads_dense(offset2bag.to(id)),
         params_of(weight, indices, offsets, grad.size(0), padding_idx, team_size), error_sink(kOp));
  return out;
}

}  // namespace ingot
