#include "backend/engines/indexing/indexing.h"

#include <ATen/native/IndexKernel.h>
#include <ATen/native/IndexingUtils.h>
#include <ATen/native/TensorAdvancedIndexing.h>
#include <ATen/ops/full.h>
#include <ATen/ops/scalar_tensor.h>

#include "backend/op.h"
#include "generated/ops/indexing/indexing.h"

namespace ingot {
namespace {

using at::native::ReductionType;

// PyTorch's stubs get a view of the table with the selection's shape, and a stride of 0 wherever an index applies.
Selection select_in_view(std::string_view op, const Tensor& view, c10::SmallVector<Subscript, 2> subscripts,
                         bool wraps) {
  int64_t extent = 1;
  bool is_empty = view.numel() == 0;
  for (int64_t dim = 0; dim < view.dim(); ++dim) extent += (view.size(dim) - 1) * view.stride(dim);
  for (const Subscript& subscript : subscripts) {
    extent += (subscript.size - 1) * subscript.stride;
    is_empty = is_empty || subscript.size == 0;
  }
  return {op,
          view.as_strided({is_empty ? 0 : extent}, {1}),
          at::DimVector(view.sizes()),
          at::DimVector(view.strides()),
          std::move(subscripts),
          wraps};
}

// The iterator's operands from the third on are the indices.
Selection select_advanced(std::string_view op, const TensorIteratorBase& iter, const Tensor& view, IntArrayRef sizes,
                          IntArrayRef byte_strides) {
  TORCH_CHECK_INDEX(!sizes.empty(), op, ": at least one index must be provided");
  c10::SmallVector<Subscript, 2> subscripts;
  for (int i = 0; i < static_cast<int>(sizes.size()); ++i) {
    subscripts.push_back({iter.tensor(2 + i), sizes[i], byte_strides[i] / view.element_size(), -1});
  }
  return select_in_view(op, view, std::move(subscripts), true);
}

// From the indices as the user wrote them. Their common shape replaces the indexed dimensions where those are
// adjacent, and otherwise comes first.
Selection select_advanced(std::string_view op, const Tensor& self, at::IOptTensorListRef given) {
  at::native::checkIndexTensorTypes(given, true);
  const std::vector<Tensor> indices = at::native::expandTensors(self, given);
  Selection selection{op, self, {}, {}, {}, true};
  at::DimVector shape;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (dim >= std::ssize(indices) || !indices[dim].defined()) {
      selection.sizes.push_back(self.size(dim));
      selection.strides.push_back(self.stride(dim));
      continue;
    }
    const Tensor& index = indices[dim];
    TORCH_CHECK_INDEX(at::are_expandable(shape, index.sizes()), op, ": shape mismatch: indexing tensors could not be ",
                      "broadcast together with shapes ", IntArrayRef(shape), ", ", index.sizes());
    shape = at::infer_size_dimvector(shape, index.sizes());
    selection.subscripts.push_back({index.to(self.device()), self.size(dim), self.stride(dim), dim});
  }
  TORCH_CHECK_INDEX(!selection.subscripts.empty(), op, ": at least one index must be provided");

  const int64_t first = selection.subscripts.front().dim;
  const bool adjacent = selection.subscripts.back().dim - first < std::ssize(selection.subscripts);
  const int64_t before = adjacent ? first : 0;
  for (Subscript& subscript : selection.subscripts) {
    at::DimVector index_shape(subscript.index.sizes());
    index_shape.append(selection.sizes.size() - before, 1);
    subscript.index = subscript.index.view(index_shape);
  }
  selection.sizes.insert(selection.sizes.begin() + before, shape.begin(), shape.end());
  selection.strides.insert(selection.strides.begin() + before, shape.size(), 0);
  return selection;
}

// As take and put do: `index` counts through a contiguous table.
Selection select_flat(std::string_view op, const Tensor& table, const Tensor& index) {
  return {op,  table, at::DimVector(index.sizes()), at::DimVector(index.dim(), 0), {{index, table.numel(), 1, -1}},
          true};
}

Tensor value_for(const Tensor& table, const Scalar& value) {
  return at::scalar_tensor(value, table.options());
}

Update update_for(ReductionType reduction) {
  switch (reduction) {
    case ReductionType::PROD: return Update::Multiply;
    case ReductionType::MAX: return Update::Maximum;
    case ReductionType::MIN: return Update::Minimum;
    default: return Update::Add;  // PyTorch divides a mean afterwards
  }
}

void index(TensorIteratorBase& iter, IntArrayRef sizes, IntArrayRef strides) {
  read_selected(select_advanced("index", iter, iter.tensor(1), sizes, strides), iter.tensor(0));
}

void index_put(TensorIterator& iter, IntArrayRef sizes, IntArrayRef strides, bool accumulate) {
  update_selected(select_advanced("index_put", iter, iter.tensor(0), sizes, strides), iter.tensor(1),
                  accumulate ? Update::AddInOrder : Update::Assign);
}

// PyTorch comes here instead when it accumulates, or when deterministic algorithms are on.
void index_put_in_order(Tensor& self, const c10::List<std::optional<Tensor>>& indices, const Tensor& values,
                        bool accumulate, bool) {
  const Selection selection = select_advanced("index_put", self, indices);
  TORCH_CHECK(at::is_expandable_to(values.sizes(), selection.sizes),
              "index_put: shape mismatch: value tensor of shape ", values.sizes(),
              " cannot be broadcast to indexing result of shape ", IntArrayRef(selection.sizes));
  TORCH_CHECK(values.scalar_type() == self.scalar_type(), "index_put: the source and destination dtypes must match, ",
              "but got ", values.scalar_type(), " and ", self.scalar_type());
  update_selected(selection, values, accumulate ? Update::AddInOrder : Update::Assign);
}

void index_fill(TensorIterator& iter, int64_t dim, int64_t size, int64_t stride, const Scalar& value) {
  const Tensor& view = iter.tensor(0);
  update_selected(select_in_view("index_fill", view, {{iter.tensor(1), size, stride, dim}}, true),
                  value_for(view, value), Update::Assign);
}

void index_copy(TensorIterator& iter, int64_t dim, int64_t size, int64_t stride) {
  update_selected(select_in_view("index_copy", iter.tensor(0), {{iter.tensor(1), size, stride, dim}}, false),
                  iter.tensor(2), Update::Assign);
}

void take(TensorIterator& iter, const TensorBase& input) {
  read_selected(select_flat("take", Tensor(input).contiguous(), iter.tensor(1)), iter.tensor(0));
}

void put(TensorIterator& iter, const TensorBase& self, bool accumulate) {
  const Dense table = updates_dense(Tensor(self));
  update_selected(select_flat("put", table.tensor(), iter.tensor(1)), iter.tensor(0),
                  accumulate ? Update::Add : Update::Assign);
  table.write_back();
}

void gather(const Tensor& result, const Tensor& self, int64_t dim, const Tensor& index) {
  read_selected(select_elements("gather", self, dim, index), result);
}

// `src` may be larger than `index`; the engine reads the corner that the two share.
template <Update kUpdate>
void scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  update_selected(select_elements(kUpdate == Update::Add ? "scatter_add" : "scatter", self, dim, index), src, kUpdate);
}

void scatter_value(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  scatter<Update::Assign>(self, dim, index, value_for(self, value));
}

void scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                    const ReductionType& reduction) {
  update_selected(select_elements("scatter_reduce", self, dim, index), src, update_for(reduction));
}

void scatter_reduce_value(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                          const ReductionType& reduction) {
  scatter_reduce(self, dim, index, value_for(self, value), reduction);
}

Selection checked_slices(const Tensor& self, int64_t dim, const Tensor& index) {
  TORCH_CHECK_INDEX(index.dim() <= 1, "index_select(): Index is supposed to be a vector");
  TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
              "index_select(): Expected dtype int32 or int64 for index");
  TORCH_CHECK_INDEX(self.dim() > 0 || index.numel() == 1, "index_select(): Index to scalar can have only 1 value, got ",
                    index.numel(), " value(s)");
  return select_slices("index_select", self, dim, index);
}

// What leaves a reduction's result as it is.
Scalar identity_of(ReductionType reduction, ScalarType dtype) {
  if (reduction != ReductionType::MAX && reduction != ReductionType::MIN)
    return reduction == ReductionType::PROD ? 1 : 0;
  const bool least = reduction == ReductionType::MAX;
  if (c10::isFloatingType(dtype)) return least ? -INFINITY : INFINITY;
  const bool is_signed = c10::isSignedType(dtype);
  const uint64_t greatest =
      dtype == at::kBool ? 1 : UINT64_MAX >> (64 - (8 * c10::elementSize(dtype)) + (is_signed ? 1 : 0));
  if (!least) return greatest;
  return is_signed ? -static_cast<int64_t>(greatest) - 1 : 0;
}

}  // namespace

INGOT_STUB("index", index_stub, index);
INGOT_STUB("_index_put_impl_", index_put_stub, index_put);
INGOT_STUB("_index_put_impl_", index_put_with_sort_stub, index_put_in_order);
INGOT_STUB("index_fill", index_fill_stub, index_fill);
INGOT_STUB("index_copy", index_copy_stub, index_copy);
INGOT_STUB("take", take_stub, take);
INGOT_STUB("put", put_stub, put);
INGOT_STUB("gather", gather_stub, gather);
INGOT_STUB("scatter", scatter_stub, scatter<Update::Assign>);
INGOT_STUB("scatter", scatter_fill_stub, scatter_value);
INGOT_STUB("scatter", scatter_reduce_stub, scatter_reduce);
INGOT_STUB("scatter", scatter_scalar_reduce_stub, scatter_reduce_value);
INGOT_STUB("scatter_add", scatter_add_stub, scatter<Update::Add>);
INGOT_STUB("scatter_reduce", scatter_reduce_two_stub, scatter_reduce);

INGOT_IMPL(index_select)(const Tensor& self, int64_t dim, const Tensor& index) {
  const Selection selection = checked_slices(self, dim, index);
  Tensor result = at::empty(self.dim() > 0 ? IntArrayRef(selection.sizes) : IntArrayRef(), self.options());
  read_selected(selection, result);
  return result;
}

INGOT_IMPL(index_select, out)(const Tensor& self, int64_t dim, const Tensor& index, Tensor& out) {
  const Selection selection = checked_slices(self, dim, index);
  TORCH_CHECK(out.scalar_type() == self.scalar_type(),
              "index_select(): self and result must have the same scalar type");
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  at::assert_no_overlap(out, index);
  at::native::resize_output(out, self.dim() > 0 ? IntArrayRef(selection.sizes) : IntArrayRef());
  read_selected(selection, out);
  return out;
}

INGOT_IMPL(index_add, out)
(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source, const Scalar& alpha, const Tensor& out) {
  if (!out.is_same(self)) out.copy_(self);
  const Selection selection = select_slices("index_add", out, dim, index);
  TORCH_CHECK_INDEX(source.numel() == c10::multiply_integers(selection.sizes), "index_add: a source of shape ",
                    source.sizes(), " does not fit ", index.numel(), " indices");
  const bool scales = alpha.isComplex() || alpha.toDouble() != 1;
  update_selected(selection, scales ? source.mul(alpha).to(source.scalar_type()) : source, Update::Add);
}

INGOT_IMPL(index_reduce, out)
(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce, bool include_self,
 const Tensor& out) {
  check_dtype("index_reduce", self.scalar_type(), kReals | kBools);
  const ReductionType reduction = at::native::get_reduction_enum(reduce);
  if (!out.is_same(self)) out.copy_(self);
  const Selection selection = select_slices("index_reduce", out, dim, index);
  TORCH_CHECK_INDEX(source.numel() == c10::multiply_integers(selection.sizes), "index_reduce: a source of shape ",
                    source.sizes(), " does not fit ", index.numel(), " indices");
  if (!include_self)
    update_selected(selection, value_for(out, identity_of(reduction, out.scalar_type())), Update::Assign);
  update_selected(selection, source, update_for(reduction));
  if (reduction != ReductionType::MEAN) return;

  at::DimVector shape(out.dim(), 1);
  if (out.dim() > 0) shape[dim] = out.size(dim);
  const Tensor counts = at::full(shape, include_self ? 1 : 0, out.options().dtype(at::kInt));
  update_selected(select_slices("index_reduce", counts, dim, index), value_for(counts, 1), Update::Add);
  out.div_(counts.clamp_min_(1), out.is_floating_point() ? std::nullopt : std::optional<std::string_view>("floor"));
}

}  // namespace ingot
