#include "generated/ops/copy/triangle.h"

#include "backend/launch/offsets.h"
#include "backend/op.h"
#include "kernels/copy/triangle_params.h"

namespace ingot {
namespace {

const KernelTemplate kTriangle("copy/triangle.metal", "triangle");
const KernelTemplate kIndices("copy/triangle.metal", "triangle_indices");

void triangle(const Tensor& self, int64_t diagonal, bool upper, const Tensor& out) {
  at::assert_no_internal_overlap(out);
  at::assert_no_partial_overlap(out, self);
  with_index_type(self.numel(), [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    launch(kTriangle(bits_dtype(self.scalar_type()), index_type(wide), upper), flat_threads(self.numel(), wide),
           writes_dense(out), reads_dense(self), static_cast<Index>(self.numel()), make_divider<Index>(self.size(-1)),
           make_divider<Index>(self.size(-2)), diagonal);
  });
}

Tensor triangle_indices(int64_t rows, int64_t columns, int64_t diagonal, bool upper, at::TensorOptions options) {
  const char* op = upper ? "triu_indices" : "tril_indices";
  TORCH_CHECK(rows >= 0, op, ": row must be non-negative, got ", rows);
  TORCH_CHECK(columns >= 0, op, ": col must be non-negative, got ", columns);
  if (!options.has_dtype()) options = options.dtype(at::kLong);
  const ScalarType dtype = options.dtype().toScalarType();
  check_dtype(op, dtype, kReals);
  diagonal = std::clamp(diagonal, -rows, columns);
  if (upper) diagonal = columns - rows - diagonal;
  const int64_t top = std::max<int64_t>(-diagonal, 0);
  const int64_t width = std::min(columns, rows + diagonal);
  const Trapezoid shape{rows, columns, top, std::min(top + diagonal + 1, width), width};
  int64_t cells = 0;
  TORCH_CHECK(!__builtin_mul_overflow(rows - top, width, &cells), op, ": the result is too large");

  const int64_t total = area(shape, rows - top);
  Tensor out = at::empty({2, total}, options);
  with_index_type(cells, [&]<class Index>(Index) {
    const bool wide = sizeof(Index) == 8;
    launch(kIndices(dtype, index_type(wide)), flat_threads(cells, wide), writes(out), shape, make_divider<Index>(width),
           total, static_cast<uint32_t>(upper));
  });
  return out;
}

}  // namespace

INGOT_IMPL(tril, out)(const Tensor& self, int64_t diagonal, const Tensor& out) {
  triangle(self, diagonal, false, out);
}

INGOT_IMPL(triu, out)(const Tensor& self, int64_t diagonal, const Tensor& out) {
  triangle(self, diagonal, true, out);
}

INGOT_IMPL(tril_indices)
(int64_t row, int64_t col, int64_t offset, std::optional<ScalarType> dtype, std::optional<at::Layout> layout,
 std::optional<at::Device> device, std::optional<bool> pin_memory) {
  return triangle_indices(row, col, offset, false,
                          at::TensorOptions().dtype(dtype).layout(layout).device(device).pinned_memory(pin_memory));
}

INGOT_IMPL(triu_indices)
(int64_t row, int64_t col, int64_t offset, std::optional<ScalarType> dtype, std::optional<at::Layout> layout,
 std::optional<at::Device> device, std::optional<bool> pin_memory) {
  return triangle_indices(row, col, offset, true,
                          at::TensorOptions().dtype(dtype).layout(layout).device(device).pinned_memory(pin_memory));
}

}  // namespace ingot
