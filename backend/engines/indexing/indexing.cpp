#include "backend/engines/indexing/indexing.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/OpMathType.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>

#include <algorithm>

#include "backend/engines/sort/sort.h"
#include "backend/launch/axes.h"
#include "backend/launch/dtypes.h"
#include "backend/launch/teams.h"
#include "kernels/indexing/indexing_params.h"

namespace ingot {
namespace {

const KernelTemplate kRead("indexing/indexing.metal", "read_selected");
const KernelTemplate kUpdate("indexing/indexing.metal", "update_selected");
const KernelTemplate kFold("indexing/indexing.metal", "fold_index");
const KernelTemplate kContinuedRuns("indexing/indexing.metal", "sum_continued_runs");
const KernelTemplate kAssignRuns("indexing/indexing.metal", "assign_runs");
const KernelTemplate kAddRuns("indexing/indexing.metal", "add_runs");

enum Role : uint8_t { kPlain, kTable, kIndex };

int64_t rank_of(const Selection& selection) {
  return static_cast<int64_t>(selection.sizes.size());
}

// The tensor's stride along a dimension of the selection, when broadcast to it.
int64_t stride_along(const Selection& selection, const Tensor& tensor, int64_t dim) {
  dim -= rank_of(selection) - tensor.dim();
  return dim < 0 || tensor.size(dim) == 1 ? 0 : tensor.stride(dim);
}

bool is_indexed(const Selection& selection, int64_t dim) {
  return std::ranges::any_of(selection.subscripts, [&](const Subscript& subscript) {
    return stride_along(selection, subscript.index, dim) != 0;
  });
}

SubscriptParams params_of(const Subscript& subscript, int64_t count, bool wraps) {
  return {static_cast<uint64_t>(count), subscript.size, subscript.stride, static_cast<int32_t>(subscript.dim), wraps};
}

// Offsets into the table, or -1, over the part of the selection with this shape. They include `strides` times the
// position.
Tensor fold_subscripts(const Selection& selection, IntArrayRef shape, IntArrayRef strides) {
  Tensor keys = at::empty(shape, selection.table.options().dtype(at::kLong));
  uint32_t is_first = 1;
  for (const Subscript& subscript : selection.subscripts) {
    Axes axes;
    for (int64_t dim = rank_of(selection) - 1; dim >= 0; --dim) {
      axes.push_back({shape[dim], {0, strides[dim], stride_along(selection, subscript.index, dim)}});
    }
    merge(axes);
    const StridedOffsets offsets = offsets_of(axes, 3);
    launch(kFold(subscript.index.scalar_type(), offsets.index_type(), offsets.rank()), team_grid(keys.numel(), 1),
           writes(keys), reads(subscript.index), params_of(subscript, keys.numel(), selection.wraps), offsets.operand(),
           is_first, error_sink(selection.op));
    is_first = 0;
  }
  return keys;
}

// A kernel's iteration space. It has a single subscript, and its elements may be vectors of the tensors' own.
struct Iteration {
  Subscript subscript;
  bool wraps;
  Axes axes;
  int64_t element_bytes;
};

// Moves slices with the widest vector accesses that all strides and addresses allow.
void vectorize(Iteration& iteration, const Selection& selection, const Tensor& plain) {
  if (iteration.axes.empty() || iteration.axes[0].strides != Axis::Strides{1, 1, 0}) return;
  int64_t steps = iteration.axes[0].size;
  for (const Subscript& subscript : selection.subscripts) steps |= subscript.stride;
  const std::span others(iteration.axes.begin() + 1, iteration.axes.end());
  for (const Axis& axis : others) steps |= axis.strides[kPlain] | axis.strides[kTable];
  int64_t bytes = kWidestAccess;
  while (bytes > iteration.element_bytes && (steps % (bytes / iteration.element_bytes) != 0 ||
                                             !is_aligned(plain, bytes) || !is_aligned(selection.table, bytes))) {
    bytes /= 2;
  }
  const int64_t factor = bytes / iteration.element_bytes;
  iteration.element_bytes = bytes;
  iteration.axes[0].size /= factor;
  iteration.subscript.stride /= factor;
  for (Axis& axis : others) {
    axis.strides[kPlain] /= factor;
    axis.strides[kTable] /= factor;
  }
}

Iteration plan_iteration(const Selection& selection, const Tensor& plain, bool moves_bytes) {
  Iteration iteration{selection.subscripts[0], selection.wraps, {}, plain.element_size()};
  const bool folds = selection.subscripts.size() > 1;
  if (folds) {
    at::DimVector shape = selection.sizes;
    for (int64_t dim = 0; dim < rank_of(selection); ++dim) {
      if (!is_indexed(selection, dim)) shape[dim] = 1;
    }
    // A key of -1 is out of range, but its index was reported first.
    iteration.subscript = {fold_subscripts(selection, shape, at::DimVector(shape.size(), 0)), INT64_MAX, 1, -1};
    iteration.wraps = false;
  }
  for (int64_t dim = rank_of(selection) - 1; dim >= 0; --dim) {
    iteration.axes.push_back({selection.sizes[dim],
                              {stride_along(selection, plain, dim), selection.strides[dim],
                               stride_along(selection, iteration.subscript.index, dim)}});
  }
  simplify(iteration.axes);
  if (moves_bytes && !folds) vectorize(iteration, selection, plain);
  return iteration;
}

const char* type_of_size(int64_t bytes) {
  switch (bytes) {
    case 1: return "uchar";
    case 2: return "ushort";
    case 4: return "uint";
    case 8: return "ulong";
    default: return "Pack<uint, 4>";
  }
}

// The slices of a table that an update reaches, sorted so that equal ones are neighbours.
struct Runs {
  Tensor keys;
  Tensor sources;  // where each key was before
  int64_t slice;
  StridedOffsets offsets;  // within a slice
};

Runs sort_targets(const Selection& selection, IntArrayRef key_shape, const Axes& slice_axes) {
  const Tensor unsorted = fold_subscripts(selection, key_shape, selection.strides).view(-1);
  Runs runs{at::empty_like(unsorted), at::empty_like(unsorted), count(slice_axes),
            offsets_of(slice_axes, 1, needs_wide_index(c10::multiply_integers(selection.sizes)))};
  sort(selection.op, unsorted, 0, false, runs.keys, runs.sources);
  return runs;
}

// The last three are contiguous. Without `row_of`, there is a row for each key.
void add_runs(const Runs& runs, const Tensor& table, const Tensor& rows, const Tensor& row_of, const Tensor& factors) {
  const ScalarType dtype = rows.scalar_type();
  const int64_t keys = runs.keys.numel();
  const SegmentParams params{static_cast<uint64_t>(keys), static_cast<uint64_t>(runs.slice),
                             static_cast<uint64_t>(rows.numel() / runs.slice)};
  const Tensor continued =
      at::empty({(ceil_div(keys, kSegmentBlock) - 1) * runs.slice}, rows.options().dtype(at::toOpMathType(dtype)));
  launch(kContinuedRuns(dtype, runs.offsets.index_type()), team_grid(continued.numel(), 1), reads(rows), reads(row_of),
         reads(factors), reads(runs.keys), reads(runs.sources), writes(continued), params);
  launch(kAddRuns(dtype, runs.offsets.index_type(), runs.offsets.rank()), team_grid(keys * runs.slice, 1), reads(rows),
         reads(row_of), reads(factors), reads(runs.keys), reads(runs.sources), reads(continued), writes(table), params,
         runs.offsets.operand());
}

// Sorts the targets, then sums each one's values or takes the last. A slice that the indices do not vary along is
// sorted as one.
void update_in_order(const Selection& selection, const Tensor& values, bool assigns) {
  at::DimVector key_shape = selection.sizes;
  at::DimVector order;
  at::DimVector slice_dims;
  at::DimVector value_strides;
  Axes slice_axes;
  for (int64_t dim = 0; dim < rank_of(selection); ++dim) {
    value_strides.push_back(stride_along(selection, values, dim));
    if (is_indexed(selection, dim) || selection.strides[dim] == 0) {
      order.push_back(dim);
    } else {
      key_shape[dim] = 1;
      slice_dims.push_back(dim);
      slice_axes.insert(slice_axes.begin(), {selection.sizes[dim], {selection.strides[dim], 0, 0}});
    }
  }
  order.append(slice_dims);
  merge(slice_axes);
  const Tensor rows = values.as_strided(selection.sizes, value_strides).permute(order).contiguous();
  const Runs runs = sort_targets(selection, key_shape, slice_axes);
  if (!assigns) return add_runs(runs, selection.table, rows, {}, {});
  launch(kAssignRuns(bits_dtype(rows.scalar_type()), runs.offsets.index_type(), runs.offsets.rank()),
         team_grid(rows.numel(), 1), reads(rows), reads(runs.keys), reads(runs.sources), writes(selection.table),
         SegmentParams{static_cast<uint64_t>(runs.keys.numel()), static_cast<uint64_t>(runs.slice), 0},
         runs.offsets.operand());
}

struct UpdateKind {
  const char* functor;
  DTypes dtypes;
};

UpdateKind kind_of(Update update) {
  switch (update) {
    case Update::Assign: return {"Assign", kAllDTypes};
    case Update::Multiply: return {"Multiply", kReals | kBools | DTypes{at::kComplexHalf, at::kComplexFloat}};
    case Update::Maximum: return {"Maximum", kReals | kBools};
    case Update::Minimum: return {"Minimum", kReals | kBools};
    default: return {"Add", kAllDTypes};
  }
}

// The table may have a wider dtype than the values, unless they are assigned.
void update_atomically(const Selection& selection, const Tensor& values, Update update) {
  const bool assigns = update == Update::Assign;
  const Iteration iteration = plan_iteration(selection, values, assigns);
  const Tensor& index = iteration.subscript.index;
  const StridedOffsets offsets = offsets_of(iteration.axes, 3);
  const auto element = [&](const Tensor& tensor) {
    return assigns ? type_of_size(iteration.element_bytes) : metal_type(tensor.scalar_type());
  };
  launch(kUpdate(kind_of(update).functor, element(values), element(selection.table), index.scalar_type(),
                 offsets.index_type(), offsets.rank()),
         team_grid(count(iteration.axes), 1), reads(values), writes(selection.table), reads(index),
         params_of(iteration.subscript, count(iteration.axes), iteration.wraps), offsets.operand(),
         error_sink(selection.op));
}

// A 16-bit accumulator stops growing after a few hundred terms, so sums and products are kept in float and round once.
void update_in_float(const Selection& selection, const Tensor& values, Update update) {
  constexpr int64_t kMaxTablePerUpdate = 8;  // beyond this, sorting the updates costs less than widening the table
  const Tensor& table = selection.table;
  const auto extent = static_cast<int64_t>(at::detail::computeStorageNbytes(table.sizes(), table.strides(), 1));
  if (update == Update::Add && extent / kMaxTablePerUpdate > c10::multiply_integers(selection.sizes)) {
    return update_in_order(selection, values, /*assigns=*/false);
  }
  Selection widened = selection;
  widened.table =
      at::empty_strided(table.sizes(), table.strides(), table.options().dtype(at::toOpMathType(table.scalar_type())));
  widened.table.copy_(table);
  update_atomically(widened, values, update);
  table.copy_(widened.table);
}

// A 0-dim table is a vector of one.
Selection select_along(std::string_view op, const Tensor& table, int64_t dim) {
  dim = c10::maybe_wrap_dim(dim, table.dim());
  Selection selection{op, table, {1}, {0}, {{Tensor(), 1, 1, dim}}};
  if (table.dim() > 0) {
    selection.sizes = at::DimVector(table.sizes());
    selection.strides = at::DimVector(table.strides());
    selection.strides[dim] = 0;
    selection.subscripts[0].size = table.size(dim);
    selection.subscripts[0].stride = table.stride(dim);
  }
  return selection;
}

}  // namespace

Selection select_elements(std::string_view op, const Tensor& table, int64_t dim, const Tensor& index) {
  Selection selection = select_along(op, table, dim);
  selection.sizes = index.dim() > 0 ? at::DimVector(index.sizes()) : at::DimVector{1};
  selection.subscripts[0].index = index;
  return selection;
}

Selection select_slices(std::string_view op, const Tensor& table, int64_t dim, const Tensor& index) {
  Selection selection = select_along(op, table, dim);
  Subscript& subscript = selection.subscripts[0];
  at::DimVector index_shape(rank_of(selection) - subscript.dim, 1);
  index_shape[0] = selection.sizes[subscript.dim] = index.numel();
  subscript.index = index.reshape(index_shape);
  return selection;
}

void read_selected(const Selection& selection, const Tensor& result) {
  if (result.numel() == 0) return;
  const Iteration iteration = plan_iteration(selection, result, true);
  const Tensor& index = iteration.subscript.index;
  const StridedOffsets offsets = offsets_of(iteration.axes, 3);
  launch(kRead(type_of_size(iteration.element_bytes), index.scalar_type(), offsets.index_type(), offsets.rank()),
         team_grid(count(iteration.axes), 1), writes(result), reads(selection.table), reads(index),
         params_of(iteration.subscript, count(iteration.axes), iteration.wraps), offsets.operand(),
         error_sink(selection.op));
}

void update_selected(const Selection& selection, const Tensor& values, Update update) {
  if (c10::multiply_integers(selection.sizes) == 0) return;
  const ScalarType dtype = values.scalar_type();
  const bool assigns = update == Update::Assign;
  if (!assigns) check_dtype(selection.op, dtype, kind_of(update).dtypes);
  const bool order_matters = assigns ? values.numel() > 1 : kInexact.contains(dtype);
  if (order_matters) {
    const bool must_repeat = at::globalContext().deterministicAlgorithms() && (assigns || update == Update::Add);
    if (must_repeat || update == Update::AddInOrder) return update_in_order(selection, values, assigns);
    if (update == Update::Multiply) at::globalContext().alertNotDeterministic(selection.op);
  }
  const bool accumulates = update == Update::Add || update == Update::Multiply;
  if (accumulates && at::toOpMathType(dtype) != dtype) return update_in_float(selection, values, update);
  update_atomically(selection, values, update);
}

void add_rows_in_order(std::string_view op, const Tensor& table, const Tensor& index, const Tensor& rows,
                       const Tensor& row_of, const Tensor& factors) {
  if (index.numel() == 0 || rows.numel() == 0) return;
  const Axes columns{{table.size(1), {table.stride(1), 0, 0}}};
  add_runs(sort_targets(select_slices(op, table, 0, index), {index.numel(), 1}, columns), table, rows.contiguous(),
           row_of.to(at::kLong).contiguous(), factors.defined() ? factors.contiguous() : factors);
}

}  // namespace ingot
