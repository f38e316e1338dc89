// The part of backend/engines/linalg/linalg.h that makes and applies reflectors.
#include <ATen/ops/empty.h>

#include <algorithm>

#include "backend/engines/gemm/matmul.h"
#include "backend/engines/linalg/linalg.h"
#include "backend/tuning/profile.h"

namespace ingot {
namespace {

constexpr const char* kFile = "linalg/householder.metal";
const KernelTemplate kQrPanel(kFile, "qr_panel");
const KernelTemplate kSumColumn(kFile, "qr_sum_column");
const KernelTemplate kFinishColumn(kFile, "qr_finish_column");
const KernelTemplate kReflectStrips(kFile, "reflect_strips");
const KernelTemplate kUnpack(kFile, "unpack_reflectors");

int64_t block_size() {
  return current_profile().linalg.reflector_block;
}

void factor_tall_column(const Tensor& column, const Tensor& tau) {
  constexpr int64_t kElementsPerPart = 5;  // room for a ColumnSums
  const int64_t rows_per_group = current_profile().linalg.tall_column_rows_per_group;
  const int64_t groups = std::min<int64_t>(ceil_div(column.size(1), rows_per_group), kTeamGroupSize);
  const Tensor parts = at::empty({column.size(0), groups, kElementsPerPart}, column.options());
  const Grid grid = threadgroups({groups, column.size(0)}, int64_t{kTeamGroupSize});
  launch(kSumColumn(column.scalar_type()), grid, writes(parts), reads(column), layout_of(column));
  launch(kFinishColumn(column.scalar_type()), grid, reads(parts), writes(column), layout_of(column), writes(tau),
         layout_of(tau));
}

// With the reflectors as the columns of V, and their taus on the diagonal of D, their product is
// I - V inverse(I + triu(D V'V, 1)) D V'. Its adjoint has conj(D) and the lower triangle instead.
void apply_block(const Tensor& reflectors, const Tensor& tau, const Tensor& c, bool adjoint) {
  const int64_t batch = c.size(0);
  const int64_t m = c.size(1);
  const int64_t k = tau.size(1);
  if (k <= panel_width(m)) {
    const int64_t teams = batch * ceil_div(c.size(2), kReflectedBytes / c.element_size());
    const uint32_t team_size = panel_team_size(teams, m);
    launch(kReflectStrips(c.scalar_type()), team_grid(teams, team_size).with_flops(update_flops(c, 2 * k)), writes(c),
           layout_of(c), reads(reflectors), layout_of(reflectors), reads(tau), layout_of(tau), adjoint, team_size);
    return;
  }
  const auto scratch = [&](int64_t columns) { return at::empty({batch, k, columns}, c.options()); };
  const Tensor v = scratch(m).mT();
  const Tensor scaled = scratch(m);
  launch(kUnpack(c.scalar_type()), threads({m, k, batch}), writes(v), writes(scaled), reads(reflectors),
         layout_of(reflectors), reads(tau), layout_of(tau), adjoint);
  const Tensor weights = scratch(c.size(2));
  matmul("ormqr", weights, scaled, c);
  if (k > 1) {
    const Tensor overlaps = scratch(k);
    matmul("ormqr", overlaps, scaled, v);
    solve_triangular(overlaps, adjoint ? Triangle::Lower : Triangle::Upper, Diagonal::Unit, weights);
  }
  subtract_product(c, v, weights);
}

// The reflectors from `first` on that form a block, applied to the columns from `left` on.
void apply_block_at(const Tensor& reflectors, const Tensor& tau, int64_t first, const Tensor& c, int64_t left,
                    bool adjoint) {
  const int64_t m = c.size(1);
  const int64_t end = std::min(first + block_size(), tau.size(1));
  apply_block(block(reflectors, first, m, first, end), rows_of(tau, first, end), block(c, first, m, left, c.size(2)),
              adjoint);
}

}  // namespace

void factor_qr(const Tensor& a, const Tensor& tau) {
  if (a.numel() == 0) return;
  const int64_t k = tau.size(1);
  for (int64_t first = 0; first < k;) {
    const Tensor rest = block(a, first, a.size(1), first, a.size(2));
    const int64_t m = rest.size(1);
    const int64_t n = rest.size(2);
    if (n <= panel_width(m)) {
      const Tensor taus = rows_of(tau, first, k);
      const uint32_t team_size = panel_team_size(a.size(0), m);
      launch(kQrPanel(a.scalar_type()), team_grid(a.size(0), team_size).with_flops(update_flops(rest, 2 * n)),
             writes(rest), layout_of(rest), writes(taus), layout_of(taus), team_size);
      return;
    }
    if (n == 1) return factor_tall_column(rest, rows_of(tau, first, k));
    const int64_t width = std::min({first_half(n), block_size(), m});
    const Tensor panel = block(rest, 0, m, 0, width);
    const Tensor taus = rows_of(tau, first, first + width);
    factor_qr(panel, taus);
    apply_block(panel, taus, block(rest, 0, m, width, n), /*adjoint=*/true);
    first += width;
  }
}

void apply_reflectors(const Tensor& reflectors, const Tensor& tau, const Tensor& c, bool adjoint) {
  if (c.numel() == 0) return;
  const int64_t blocks = ceil_div(tau.size(1), block_size());
  for (int64_t i = 0; i < blocks; ++i)
    apply_block_at(reflectors, tau, (adjoint ? i : blocks - 1 - i) * block_size(), c, 0, adjoint);
}

void expand_reflectors(const Tensor& reflectors, const Tensor& tau) {
  if (reflectors.numel() == 0) return;
  const Tensor saved = block(reflectors, 0, reflectors.size(1), 0, tau.size(1)).clone();
  set_identity(reflectors);
  // Going backwards, the columns before a block are still zero in its rows.
  for (int64_t i = ceil_div(tau.size(1), block_size()) - 1; i >= 0; --i)
    apply_block_at(saved, tau, i * block_size(), reflectors, i * block_size(), /*adjoint=*/false);
}

}  // namespace ingot
