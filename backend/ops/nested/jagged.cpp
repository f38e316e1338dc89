// Padding and packing the values of jagged tensors, as indexing. PyTorch builds their other ops in Python.
#include "generated/ops/nested/jagged.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>

#include "backend/op.h"

namespace ingot {
namespace {

Tensor only_offsets(const char* op, at::TensorList offsets) {
  TORCH_CHECK_NOT_IMPLEMENTED(offsets.size() == 1, op, ": only one jagged dimension is supported");
  TORCH_CHECK(offsets[0].dim() == 1 && offsets[0].numel() > 0, op, ": the offsets must be a vector that is not empty");
  return offsets[0].to(at::kLong);
}

}  // namespace

INGOT_IMPL(_jagged_to_padded_dense_forward)
(const Tensor& values, at::TensorList offsets, IntArrayRef max_lengths, double padding_value) {
  constexpr const char* kOp = "_jagged_to_padded_dense_forward";
  const Tensor bounds = only_offsets(kOp, offsets);
  TORCH_CHECK(max_lengths.size() == 1 && values.dim() > 0, kOp, ": expected one length, and values that have rows");
  const Tensor rows = bounds.slice(0, 0, -1).unsqueeze(1).add(at::arange(max_lengths[0], bounds.options()));
  const Tensor is_padding = rows.ge(bounds.slice(0, 1).unsqueeze(1));
  // A row of padding follows the values. Reductions pass the limits of integers as doubles, which round past them.
  at::DimVector sizes(values.sizes());
  ++sizes[0];
  const Tensor extended = values.new_empty(sizes);
  extended.slice(0, 0, -1).copy_(values);
  const bool is_greatest = values.scalar_type() == at::kLong && padding_value >= 0x1p63;
  extended[-1].fill_(is_greatest ? Scalar(INT64_MAX) : Scalar(padding_value));
  return extended.index({rows.masked_fill(is_padding, -1)});
}

INGOT_IMPL(_padded_dense_to_jagged_forward)
(const Tensor& dense, at::TensorList offsets, std::optional<int64_t> total_L) {
  constexpr const char* kOp = "_padded_dense_to_jagged_forward";
  const Tensor bounds = only_offsets(kOp, offsets);
  TORCH_CHECK(dense.dim() >= 2 && dense.size(0) == bounds.size(0) - 1, kOp, ": expected ", bounds.size(0) - 1,
              " padded sequences, but got a shape of ", dense.sizes());
  const Tensor rows = at::arange(total_L ? *total_L : bounds[-1].item<int64_t>(), bounds.options());
  const Tensor sequences = at::searchsorted(bounds.slice(0, 1).contiguous(), rows, false, /*right=*/true);
  return dense.index({sequences, rows.sub(bounds.index_select(0, sequences))});
}

}  // namespace ingot
