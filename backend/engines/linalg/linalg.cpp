#include "backend/engines/linalg/linalg.h"

#include <ATen/ops/view_as_real.h>

#include <algorithm>
#include <bit>

#include "backend/engines/gemm/matmul.h"
#include "backend/tuning/flops.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

const KernelTemplate kTriangularSolve("linalg/triangular.metal", "triangular_solve");
const KernelTemplate kCholeskyBlock("linalg/cholesky.metal", "cholesky_block");
const KernelTemplate kLuPanel("linalg/lu.metal", "lu_panel");
const KernelTemplate kLuDivide("linalg/lu.metal", "lu_divide");
const KernelTemplate kSwapRows("linalg/lu.metal", "swap_rows");

constexpr int64_t kSmallSide = 64;  // of a matrix that takes one launch

int64_t batch_count(const Tensor& matrices) {
  return c10::multiply_integers(matrices.sizes().slice(0, matrices.dim() - 2));
}

// `first` is the block's place in the whole matrix.
void factor_cholesky_block(const Tensor& a, const Tensor& info, int64_t first) {
  const int64_t n = a.size(1);
  if (n <= kSmallSide) {
    const int64_t team_size = next_power_of_two(n);
    launch(kCholeskyBlock(a.scalar_type()), team_grid(a.size(0), team_size).with_flops(update_flops(a, n)), writes(a),
           layout_of(a), writes(info), static_cast<uint32_t>(first), static_cast<uint32_t>(team_size));
    return;
  }
  const int64_t half = first_half(n);
  const Tensor corner = block(a, 0, half, 0, half);
  const Tensor below = block(a, half, n, 0, half);
  const Tensor rest = block(a, half, n, half, n);
  factor_cholesky_block(corner, info, first);
  solve_triangular(corner.conj(), Triangle::Lower, Diagonal::Stored, below.mT());
  subtract_lower_product(rest, below, below.mH());
  factor_cholesky_block(rest, info, first + half);
}

// A panel's swaps are made across the whole matrix at once, so the recursion has none of its own.
struct Lu {
  Tensor a, pivots, info;
  bool pivoting;

  void factor(int64_t first, int64_t end) const {
    const int64_t m = a.size(1);
    if (end - first <= panel_width(m - first)) return factor_panel(first, end);
    if (end - first == 1) return factor_tall_column(first);
    const int64_t middle = first + std::min(first_half(end - first), m - first);
    factor(first, middle);
    const Tensor right = block(a, first, middle, middle, end);
    solve_triangular(block(a, first, middle, first, middle), Triangle::Lower, Diagonal::Unit, right);
    if (middle == m) return;
    subtract_product(block(a, middle, m, middle, end), block(a, middle, m, first, middle), right);
    factor(middle, end);
  }

  void factor_panel(int64_t first, int64_t end) const {
    const int64_t m = a.size(1);
    const Tensor panel = block(a, first, m, first, end);
    const uint32_t team_size = panel_team_size(a.size(0), m - first);
    launch(kLuPanel(a.scalar_type()), team_grid(a.size(0), team_size).with_flops(update_flops(panel, end - first)),
           writes(panel), layout_of(panel), writes(pivots), layout_of(pivots), writes(info),
           static_cast<uint32_t>(first), pivoting, team_size);
    if (!pivoting) return;
    swap_rows("linalg.lu_factor", block(a, 0, m, 0, first), pivots, first, std::min(end, m));
    swap_rows("linalg.lu_factor", block(a, 0, m, end, a.size(2)), pivots, first, std::min(end, m));
  }

  void factor_tall_column(int64_t j) const {
    const Tensor column = block(a, j, a.size(1), j, j + 1);
    const Tensor pivot = rows_of(pivots, j, j + 1);
    if (pivoting) {
      const Tensor sizes = a.is_complex() ? at::view_as_real(column).abs().sum(-1) : column.abs();
      pivot.copy_(sizes.argmax(1, /*keepdim=*/true).add_(j + 1));
      swap_rows("linalg.lu_factor", a, pivots, j, j + 1);
    } else {
      pivot.fill_(j + 1);
    }
    launch(kLuDivide(a.scalar_type()), threads({column.size(1), a.size(0)}), writes(column), layout_of(column),
           writes(info), static_cast<uint32_t>(j));
  }
};

}  // namespace

Tensor as_batch(const Tensor& matrices) {
  return matrices.view({batch_count(matrices), matrices.size(-2), matrices.size(-1)});
}

Tensor broadcast_batch(const Tensor& matrices, const Tensor& like) {
  at::DimVector shape(like.sizes().slice(0, like.dim() - 2));
  shape.append({matrices.size(-2), matrices.size(-1)});
  return matrices.expand(shape).reshape({batch_count(like), matrices.size(-2), matrices.size(-1)});
}

Tensor block(const Tensor& batch, int64_t top, int64_t bottom, int64_t left, int64_t right) {
  return batch.as_strided({batch.size(0), bottom - top, right - left}, batch.strides(),
                          batch.storage_offset() + (top * batch.stride(1)) + (left * batch.stride(2)));
}

void set_identity(const Tensor& batch) {
  batch.zero_().diagonal(0, 1, 2).fill_(1);
}

BatchLayout layout_of(const Tensor& batch) {
  TORCH_CHECK(std::ranges::max(batch.sizes()) <= INT32_MAX,
              "linalg: a batch, and a side of a matrix, must have fewer than 2^31 elements");
  const auto stride = [&](int64_t axis) { return static_cast<uint64_t>(batch.stride(axis)); };
  const auto size = [&](int64_t axis) { return static_cast<uint32_t>(batch.size(axis)); };
  return {stride(0), stride(1), stride(2), size(0), size(1), size(2)};
}

// A panel's work is its height times the square of its width, which these steps keep about the same.
double update_flops(const Tensor& matrices, int64_t updates) {
  return multiply_add_flops(matrices.scalar_type(), {matrices.numel(), updates});
}

int64_t panel_width(int64_t rows) {
  if (rows <= kSmallSide) return kSmallSide;
  const DeviceProfile::Linalg& limits = current_profile().linalg;
  if (rows <= limits.max_rows_for_panel_of_32) return 32;
  if (rows <= limits.max_rows_for_panel_of_16) return 16;
  return rows <= limits.max_rows_for_panel_of_8 ? 8 : 0;
}

uint32_t panel_team_size(int64_t teams, int64_t rows) {
  const int64_t rows_per_thread = current_profile().linalg.max_panel_rows_per_thread;
  const int64_t least = std::min<int64_t>(next_power_of_two(rows / rows_per_thread), kTeamGroupSize);
  return std::max(choose_team_size(teams, rows), static_cast<uint32_t>(least));
}

int64_t first_half(int64_t columns) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(columns - 1)));
}

void solve_triangular(const Tensor& a, Triangle triangle, Diagonal diagonal, const Tensor& b) {
  if (b.numel() == 0) return;
  const int64_t n = b.size(1);
  const bool upper = triangle == Triangle::Upper;
  if (n <= kSmallSide) {
    const TriangularParams params{static_cast<uint32_t>(next_power_of_two(n)), upper, diagonal == Diagonal::Unit,
                                  a.is_conj()};
    launch(kTriangularSolve(b.scalar_type()),
           team_grid(b.size(0) * b.size(2), params.team_size).with_flops(update_flops(b, n)), writes(b), layout_of(b),
           reads(a), layout_of(a), params);
    return;
  }
  struct Range {
    int64_t begin, end;
  };
  Range early{0, first_half(n)};
  Range late{early.end, n};
  if (upper) std::swap(early, late);
  const auto part = [&](Range rows, Range columns) {
    return block(a, rows.begin, rows.end, columns.begin, columns.end);
  };
  const Tensor solved = rows_of(b, early.begin, early.end);
  const Tensor rest = rows_of(b, late.begin, late.end);
  solve_triangular(part(early, early), triangle, diagonal, solved);
  subtract_product(rest, part(late, early), solved);
  solve_triangular(part(late, late), triangle, diagonal, rest);
}

void subtract_lower_product(const Tensor& c, const Tensor& a, const Tensor& b) {
  const int64_t strip = current_profile().linalg.syrk_strip;
  const int64_t n = c.size(1);
  for (int64_t left = 0; left < n; left += strip) {
    const int64_t right = std::min(left + strip, n);
    subtract_product(block(c, left, n, left, right), rows_of(a, left, n), block(b, 0, b.size(1), left, right));
  }
}

void factor_cholesky(const Tensor& a, const Tensor& info) {
  if (a.numel() > 0) factor_cholesky_block(a, info, 0);
}

void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info, bool pivoting) {
  if (a.numel() > 0) Lu{a, pivots, info, pivoting}.factor(0, a.size(2));
}

void swap_rows(const char* op, const Tensor& a, const Tensor& pivots, int64_t first, int64_t end, bool undo) {
  constexpr int64_t kMaxSwaps = 4096;  // in a launch
  for (int64_t done = 0; done < end - first; done += kMaxSwaps) {
    const int64_t count = std::min(kMaxSwaps, end - first - done);
    launch(kSwapRows(bits_dtype(a.scalar_type())), threads({a.size(2), a.size(0)}), writes(a), layout_of(a),
           reads(pivots), layout_of(pivots), static_cast<uint32_t>(undo ? end - done - count : first + done),
           static_cast<uint32_t>(count), undo, error_sink(op));
  }
}

}  // namespace ingot
