// searchsorted and bucketize.
#include "generated/ops/sort/search.h"

#include <ATen/native/BucketizationUtils.h>
#include <ATen/ops/scalar_tensor.h>

#include "backend/launch/offsets.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kSearchSorted("sort/search.metal", "search_sorted");

Tensor& search(const Tensor& boundaries, const Tensor& values, bool out_int32, bool right,
               std::optional<std::string_view> side, const std::optional<Tensor>& sorter, Tensor& out) {
  at::native::searchsorted_pre_check(boundaries, values, out, out_int32, right, side, sorter.value_or(Tensor()));
  const ScalarType dtype = at::result_type(boundaries, values);
  check_dtype("searchsorted", dtype, kReals);
  at::native::resize_output(out, values.sizes());
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, boundaries);
  const int64_t per_row = boundaries.dim() == 1 ? values.numel() : values.size(-1);
  with_index_type(std::max(values.numel(), boundaries.numel()), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    launch(kSearchSorted(dtype, out.scalar_type(), index_type(wide)), flat_threads(values.numel(), wide),
           writes_dense(out), reads_dense(values.to(dtype)), reads_dense(boundaries.to(dtype)), reads_dense(sorter),
           static_cast<Index>(values.numel()), make_divider<Index>(per_row), static_cast<Index>(boundaries.size(-1)),
           static_cast<uint32_t>(right || side == "right"));
  });
  return out;
}

Tensor& bucketize(const Tensor& values, const Tensor& boundaries, bool out_int32, bool right, Tensor& out) {
  TORCH_CHECK(boundaries.dim() == 1, "bucketize: boundaries tensor must be 1 dimension, but got dim(", boundaries.dim(),
              ")");
  return search(boundaries, values, out_int32, right, std::nullopt, std::nullopt, out);
}

Tensor new_result(const Tensor& values, bool out_int32) {
  return at::empty(values.sizes(), values.options().dtype(out_int32 ? at::kInt : at::kLong));
}

// The number is converted first, because it comes as a double, which the device may lack.
Tensor value_for(const Tensor& boundaries, const Scalar& value) {
  const ScalarType dtype = at::result_type(boundaries, value);
  return at::scalar_tensor(c10::scalar_to_tensor(value).to(dtype).item(), boundaries.options().dtype(dtype));
}

}  // namespace

INGOT_IMPL(searchsorted, Tensor_out)
(const Tensor& sorted_sequence, const Tensor& self, bool out_int32, bool right, std::optional<std::string_view> side,
 const std::optional<Tensor>& sorter, Tensor& out) {
  return search(sorted_sequence, self, out_int32, right, side, sorter, out);
}

INGOT_IMPL(searchsorted, Tensor)
(const Tensor& sorted_sequence, const Tensor& self, bool out_int32, bool right, std::optional<std::string_view> side,
 const std::optional<Tensor>& sorter) {
  Tensor out = new_result(self, out_int32);
  return search(sorted_sequence, self, out_int32, right, side, sorter, out);
}

INGOT_IMPL(searchsorted, Scalar_out)
(const Tensor& sorted_sequence, const Scalar& self, bool out_int32, bool right, std::optional<std::string_view> side,
 const std::optional<Tensor>& sorter, Tensor& out) {
  return search(sorted_sequence, value_for(sorted_sequence, self), out_int32, right, side, sorter, out);
}

INGOT_IMPL(searchsorted, Scalar)
(const Tensor& sorted_sequence, const Scalar& self, bool out_int32, bool right, std::optional<std::string_view> side,
 const std::optional<Tensor>& sorter) {
  return op_searchsorted_Tensor::impl(sorted_sequence, value_for(sorted_sequence, self), out_int32, right, side,
                                      sorter);
}

INGOT_IMPL(bucketize, Tensor_out)
(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right, Tensor& out) {
  return ingot::bucketize(self, boundaries, out_int32, right, out);
}

INGOT_IMPL(bucketize, Tensor)(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right) {
  Tensor out = new_result(self, out_int32);
  return ingot::bucketize(self, boundaries, out_int32, right, out);
}

INGOT_IMPL(bucketize, Scalar)(const Scalar& self, const Tensor& boundaries, bool out_int32, bool right) {
  return op_bucketize_Tensor::impl(value_for(boundaries, self), boundaries, out_int32, right);
}

}  // namespace ingot
