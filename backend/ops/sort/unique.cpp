#include "generated/ops/sort/unique.h"

#include <ATen/ops/any.h>
#include <ATen/ops/ne.h>
#include <ATen/ops/ones.h>

#include "backend/engines/sort/sort.h"
#include "backend/op.h"

namespace ingot {
namespace {

using Results = std::tuple<Tensor, Tensor, Tensor>;  // values, inverse, counts

struct Wanted {
  bool sorts;  // otherwise only neighbours are compared
  bool inverse;
  bool counts;
};

Tensor new_indices(const Tensor& like, IntArrayRef shape) {
  return at::empty(shape, like.options().dtype(at::kLong));
}

// The order of the rows of a matrix, by their first column, then their second, and so on. Each round replaces the
// columns by their ranks and joins them in pairs, so a matrix of any width takes few launches.
Tensor lexical_order(const Tensor& rows) {
  const int64_t count = rows.size(0);
  Tensor columns = rows.t();
  while (true) {
    const Tensor sorted = at::empty(columns.sizes(), columns.options());
    const Tensor order = new_indices(rows, columns.sizes());
    sort("unique", columns, 1, false, sorted, order);
    if (columns.size(0) == 1) return order.view(-1);
    // Rolling makes the first element a step or not, which only shifts a whole column's ranks, to at most `count`.
    const Tensor ranks = at::empty_like(order).scatter_(1, order, sorted.ne(sorted.roll(1, 1)).cumsum(1));
    columns = ranks.slice(0, 0, std::nullopt, 2).mul(count + 1);
    columns.slice(0, 0, ranks.size(0) / 2).add_(ranks.slice(0, 1, std::nullopt, 2));
  }
}

// Of the elements of a vector or the rows of a matrix, which is not empty. It waits for the device.
Results unique_items(Tensor items, Wanted wanted) {
  const int64_t count = items.size(0);
  Tensor order;
  if (wanted.sorts && items.dim() == 1) {
    order = new_indices(items, {count});
    const Tensor unsorted = std::exchange(items, at::empty({count}, items.options()));
    sort("unique", unsorted, 0, false, items, order);
  } else if (wanted.sorts) {
    order = lexical_order(items);
    items = items.index_select(0, order);
  }

  // True where a run of equal items begins, and after the last.
  const Tensor is_bound = at::ones({count + 1}, items.options().dtype(at::kBool));
  Tensor between = is_bound.slice(0, 1, count);
  if (items.dim() == 1) {
    at::ne_out(between, items.slice(0, 1), items.slice(0, 0, -1));
  } else {
    at::any_out(between, items.slice(0, 1).ne(items.slice(0, 0, -1)), 1);
  }
  const Tensor bounds = is_bound.nonzero().view(-1);
  const Tensor starts = bounds.slice(0, 0, -1);

  Tensor inverse = new_indices(items, {0});
  if (wanted.inverse) {
    inverse = is_bound.slice(0, 0, count).cumsum(0).sub_(1);
    if (order.defined()) inverse = at::empty_like(inverse).scatter_(0, order, inverse);
  }
  return {items.index_select(0, starts), inverse,
          wanted.counts ? bounds.slice(0, 1).sub(starts) : new_indices(items, {0})};
}

Results unique_elements(const Tensor& self, Wanted wanted) {
  check_dtype("unique", self.scalar_type(), kReals | kBools);
  auto [values, inverse, counts] =
      self.numel() > 0 ? unique_items(self.reshape(-1), wanted)
                       : Results{at::empty({0}, self.options()), new_indices(self, {0}), new_indices(self, {0})};
  return {values, wanted.inverse ? inverse.view(self.sizes()) : inverse, counts};
}

Results unique_slices(const Tensor& self, int64_t dim, Wanted wanted) {
  check_dtype("unique", self.scalar_type(), kReals | kBools);
  if (self.size(dim) == 0) {
    TORCH_CHECK(std::ranges::count(self.sizes(), 0) == 1,
                "unique: Number of zero sized dimensions is more than one, so unique cannot be applied");
    return {at::empty(self.sizes(), self.options()), new_indices(self, {0}), new_indices(self, {0})};
  }
  TORCH_CHECK(self.numel() > 0,
              "unique: There are 0 sized dimensions, and they aren't selected, so unique cannot be applied");
  const Tensor slices = self.movedim(dim, 0);
  auto [rows, inverse, counts] = unique_items(slices.reshape({slices.size(0), -1}), wanted);
  at::DimVector shape(slices.sizes());
  shape[0] = rows.size(0);
  return {rows.view(shape).movedim(0, dim), inverse, counts};
}

}  // namespace

// As on CUDA, the values are sorted whether or not that is asked for.

INGOT_IMPL(_unique)(const Tensor& self, bool /*sorted*/, bool return_inverse) {
  auto [values, inverse, counts] = unique_elements(self, {true, return_inverse, false});
  return {values, inverse};
}

INGOT_IMPL(_unique2)(const Tensor& self, bool /*sorted*/, bool return_inverse, bool return_counts) {
  return unique_elements(self, {true, return_inverse, return_counts});
}

INGOT_IMPL(unique_dim)(const Tensor& self, int64_t dim, bool /*sorted*/, bool return_inverse, bool return_counts) {
  return unique_slices(self, dim, {true, return_inverse, return_counts});
}

INGOT_IMPL(unique_consecutive)
(const Tensor& self, bool return_inverse, bool return_counts, std::optional<int64_t> dim) {
  const Wanted wanted{false, return_inverse, return_counts};
  return dim ? unique_slices(self, *dim, wanted) : unique_elements(self, wanted);
}

INGOT_IMPL(unique_dim_consecutive)(const Tensor& self, int64_t dim, bool return_inverse, bool return_counts) {
  return unique_slices(self, dim, {false, return_inverse, return_counts});
}

}  // namespace ingot
