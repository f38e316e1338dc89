#include "backend/engines/sort/sort.h"

#include <ATen/ops/full.h>

#include "backend/engines/indexing/indexing.h"
#include "backend/engines/reduce/reduction.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "generated/ops/sort/sort.h"

namespace ingot {
namespace {

const KernelTemplate kRunLengths("sort/statistics.metal", "run_lengths");

using Outputs = std::tuple<Tensor&, Tensor&>;

int64_t checked_length(const char* op, const Tensor& self, int64_t dim) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  const int64_t length = self.dim() == 0 ? 1 : self.size(dim);
  TORCH_CHECK_INDEX(length > 0, op, "(): Expected reduction dim ", dim, " to have non-zero size.");
  return length;
}

void prepare_outputs(const char* op, const Tensor& self, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  checked_length(op, self, dim);
  TORCH_CHECK(values.device() == self.device() && indices.device() == self.device(), op, "(): expected device '",
              self.device(), "' but got '", values.device(), "' for values and '", indices.device(), "' for indices");
  TORCH_CHECK(values.scalar_type() == self.scalar_type(), op, "(): expected scalar type '", self.scalar_type(),
              "' but got '", values.scalar_type(), "' for values output");
  TORCH_CHECK(indices.scalar_type() == at::kLong, op, "(): expected scalar type 'Long' but got '",
              indices.scalar_type(), "' for indices output");
  const at::DimVector shape = reduced_shape(self, reduced_dims(self, dim), keepdim);
  for (const Tensor& output : {values, indices}) {
    at::assert_no_overlap(output, self);
    at::native::resize_output(output, shape);
    at::assert_no_internal_overlap(output);
  }
}

Outputs statistic_along(const char* op, Statistic statistic, int64_t nth, const Tensor& self, int64_t dim, bool keepdim,
                        Tensor& values, Tensor& indices) {
  check_dtype(op, self.scalar_type(), kReals);
  prepare_outputs(op, self, dim, keepdim, values, indices);
  select_statistic(op, self, dim, statistic, nth, values, indices);
  return {values, indices};
}

Tensor statistic_of_all(const char* op, Statistic statistic, const Tensor& self) {
  check_dtype(op, self.scalar_type(), kReals);
  if (self.numel() == 0) return at::full({}, NAN, self.options().dtype(at::kFloat)).to(self.scalar_type());
  Tensor value = at::empty({}, self.options());
  select_statistic(op, self.reshape(-1), 0, statistic, 0, value, at::empty({}, self.options().dtype(at::kLong)));
  return value;
}

}  // namespace

INGOT_IMPL(sort, values_stable)
(const Tensor& self, std::optional<bool>, int64_t dim, bool descending, const Tensor& values, const Tensor& indices) {
  sort("sort", self, dim, descending, values, indices);
}

INGOT_IMPL(topk, values)
(const Tensor& self, int64_t, int64_t dim, bool largest, bool, const Tensor& values, const Tensor& indices) {
  sort("topk", self, dim, largest, values, indices);
}

INGOT_IMPL(kthvalue, values)
(const Tensor& self, int64_t k, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  const int64_t length = checked_length("kthvalue", self, dim);
  TORCH_CHECK(k >= 1 && k <= length, "kthvalue(): selected number k out of range for dimension ",
              c10::maybe_wrap_dim(dim, self.dim()));
  return statistic_along("kthvalue", Statistic::Nth, k - 1, self, dim, keepdim, values, indices);
}

INGOT_IMPL(median, dim_values)(const Tensor& self, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  return statistic_along("median", Statistic::Median, 0, self, dim, keepdim, values, indices);
}

INGOT_IMPL(nanmedian, dim_values)(const Tensor& self, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  return statistic_along("nanmedian", Statistic::NanMedian, 0, self, dim, keepdim, values, indices);
}

INGOT_IMPL(median)(const Tensor& self) {
  return statistic_of_all("median", Statistic::Median, self);
}

INGOT_IMPL(nanmedian)(const Tensor& self) {
  return statistic_of_all("nanmedian", Statistic::NanMedian, self);
}

// The least of the most frequent values, and its last index.
INGOT_IMPL(mode, values)(const Tensor& self, int64_t dim, bool keepdim, Tensor& values, Tensor& indices) {
  prepare_outputs("mode", self, dim, keepdim, values, indices);
  const Tensor rows = self.dim() == 0 ? self.view(1) : self.movedim(dim, -1);
  const Tensor sorted = at::empty(rows.sizes(), self.options());
  const Tensor order = at::empty(rows.sizes(), indices.options());
  sort("mode", rows, -1, false, sorted, order);
  const Tensor lengths = at::empty(rows.sizes(), self.options().dtype(at::kInt));
  launch(kRunLengths(self.scalar_type()), team_grid(rows.numel(), 1), reads(sorted), writes(lengths),
         static_cast<uint64_t>(rows.numel()), static_cast<uint32_t>(rows.size(-1)));
  const Tensor longest = lengths.argmax(-1, true);
  read_selected(select_elements("mode", sorted, -1, longest), values.view(longest.sizes()));
  read_selected(select_elements("mode", order, -1, longest), indices.view(longest.sizes()));
  return {values, indices};
}

INGOT_IMPL(mode)(const Tensor& self, int64_t dim, bool keepdim) {
  Tensor values = at::empty({0}, self.options());
  Tensor indices = at::empty({0}, self.options().dtype(at::kLong));
  return op_mode_values::impl(self, dim, keepdim, values, indices);
}

}  // namespace ingot
