// The indexing engine: reads or updates the elements of a table that index tensors select. A bad index touches no
// memory, and raises IndexError at the next wait.
#pragma once

#include <ATen/core/DimVector.h>
#include <c10/util/SmallVector.h>

#include <string_view>

#include "backend/aten.h"

namespace ingot {

struct Subscript {
  Tensor index;  // int32 or int64; broadcasts to the selection's shape
  int64_t size;
  int64_t stride;  // in elements
  int64_t dim;     // for errors
};

// The element at a position is at `strides` times that position plus each subscript's index times its stride.
struct Selection {
  std::string_view op;
  Tensor table;  // spans every element that can be selected
  at::DimVector sizes;
  at::DimVector strides;
  c10::SmallVector<Subscript, 2> subscripts;
  bool wraps = false;  // whether negative indices count from the end
};

// As gather does: `index` has the selection's shape, and replaces the coordinate along `dim`.
Selection select_elements(std::string_view op, const Tensor& table, int64_t dim, const Tensor& index);
// As index_select does: `index` lists whole slices along `dim`.
Selection select_slices(std::string_view op, const Tensor& table, int64_t dim, const Tensor& index);

// Where indices repeat, Assign keeps any one value and Add rounds in any order, unless deterministic algorithms are on.
// Sums and products of 16-bit floats round once.
enum class Update : uint8_t {
  Assign,
  Add,
  AddInOrder,  // always repeatable
  Multiply,
  Maximum,
  Minimum,
};

// `result` and `values` have the table's dtype. `result` has the selection's shape, and `values` broadcasts to it.
void read_selected(const Selection& selection, const Tensor& result);
void update_selected(const Selection& selection, const Tensor& values, Update update);

// table[index[i]] += factors[i] * rows[row_of[i]] for each i, summed as by AddInOrder, without a tensor of the terms.
// `factors` has the table's opmath dtype, and may be undefined. An i whose row does not exist adds nothing.
void add_rows_in_order(std::string_view op, const Tensor& table, const Tensor& index, const Tensor& rows,
                       const Tensor& row_of, const Tensor& factors);

}  // namespace ingot
