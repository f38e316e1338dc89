#include "generated/ops/linalg/ldl.h"

#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include "backend/engines/linalg/linalg.h"
#include "backend/op.h"

namespace ingot {
namespace {

const KernelTemplate kPanel("linalg/ldl.metal", "ldl_panel");
const KernelTemplate kUnpack("linalg/ldl.metal", "ldl_unpack");
const KernelTemplate kDivide("linalg/ldl.metal", "ldl_divide");

void ldl_factor(const Tensor& matrices, const Tensor& pivots, const Tensor& info, bool upper, bool hermitian) {
  TORCH_INTERNAL_ASSERT(!upper && pivots.is_contiguous() && info.is_contiguous());
  check_dtype("linalg.ldl_factor", matrices.scalar_type(), kLinalgDTypes);
  const Tensor a = as_batch(matrices);
  const int64_t batch = a.size(0);
  const int64_t n = a.size(1);
  // Each panel is followed by a pass over all the rest, so narrow ones would cost more than they save.
  const int64_t width = std::min(std::max<int64_t>(panel_width(n), 16), n);
  const Tensor work = at::empty({2, batch, width + 1, n}, a.options());
  const Tensor l = work[0].mT();
  const Tensor w = work[1].mT();
  const Tensor resume = at::empty({batch}, info.options());
  for (int64_t first = 0; first < n; first += width) {
    const int64_t end = std::min(first + width, n);
    const uint32_t team_size = panel_team_size(batch, n - first);
    work.zero_();
    launch(kPanel(a.scalar_type()), team_grid(batch, team_size).with_flops(update_flops(work, width)), writes(a),
           layout_of(a), writes(l), writes(w), layout_of(w), writes(pivots), writes(info), writes(resume),
           static_cast<uint32_t>(first), static_cast<uint32_t>(end), hermitian, team_size);
    const Tensor right = rows_of(w, end, n).mT();
    subtract_lower_product(block(a, end, n, end, n), rows_of(l, end, n), hermitian ? right.conj() : right);
  }
  if (width < n) a.mT().triu_();
}

void ldl_solve(const Tensor& factors, const Tensor& pivots, const Tensor& b, bool upper, bool hermitian) {
  constexpr const char* kOp = "linalg.ldl_solve";
  TORCH_INTERNAL_ASSERT(!upper);
  check_dtype(kOp, b.scalar_type(), kLinalgDTypes);
  const Tensor x = as_batch(b);
  const int64_t batch = x.size(0);
  const int64_t n = x.size(1);
  const Tensor d = broadcast_batch(factors, b);
  const Tensor l = d.clone(at::MemoryFormat::Contiguous);
  const Tensor swaps = at::empty({batch, n, 1}, b.options().dtype(at::kInt));
  const Tensor blocks = at::empty_like(swaps);
  launch(kUnpack(l.scalar_type()), threads({n, batch}), writes(l), layout_of(l), writes(swaps), writes(blocks),
         reads_dense(broadcast_batch(pivots.to(at::kInt).unsqueeze(-1), b)), error_sink(kOp));

  swap_rows(kOp, x, swaps, 0, n);
  solve_triangular(l, Triangle::Lower, Diagonal::Unit, x);
  launch(kDivide(x.scalar_type()), threads({n, x.size(2), batch}), writes(x), layout_of(x), reads(d), layout_of(d),
         reads(blocks), hermitian);
  solve_triangular(hermitian ? l.mH() : l.mT(), Triangle::Upper, Diagonal::Unit, x);
  swap_rows(kOp, x, swaps, 0, n, /*undo=*/true);
}

}  // namespace

INGOT_STUB("linalg_ldl_factor_ex", ldl_factor_stub, ldl_factor);
INGOT_STUB("linalg_ldl_solve", ldl_solve_stub, ldl_solve);

}  // namespace ingot
