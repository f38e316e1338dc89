// Cholesky, LU and QR, the solves that use them, and what PyTorch builds on those.
#include "generated/ops/linalg/linalg.h"

#include <ATen/native/BatchLinearAlgebra.h>
#include <ATen/native/LinearAlgebraUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/linalg_lstsq_native.h>

#include <algorithm>
#include <cctype>

#include "backend/engines/linalg/least_squares.h"
#include "backend/engines/linalg/linalg.h"
#include "backend/op.h"
#include "backend/torch_version.h"

namespace ingot {
namespace {

using at::native::cloneBatchedColumnMajor;
using at::native::TransposeType;

Tensor as_vectors(const Tensor& vectors) {
  return as_batch(vectors.unsqueeze(-1));
}

Tensor broadcast_vectors(const Tensor& vectors, const Tensor& like) {
  return broadcast_batch(vectors.unsqueeze(-1), like);
}

Triangle triangle_of(bool upper) {
  return upper ? Triangle::Upper : Triangle::Lower;
}

// The transpose of the upper factor is the lower factor of the transpose.
void cholesky(const Tensor& a, const Tensor& info, bool upper) {
  check_dtype("linalg.cholesky", a.scalar_type(), kLinalgDTypes);
  const Dense infos = writes_dense(info);
  factor_cholesky(as_batch(upper ? a.mT() : a), infos.tensor());
  infos.write_back();
}

void solve_cholesky(const Tensor& factor, bool upper, const Tensor& b) {
  const Tensor lower = upper ? factor.mH() : factor;
  solve_triangular(lower, Triangle::Lower, Diagonal::Stored, b);
  solve_triangular(lower.mH(), Triangle::Upper, Diagonal::Stored, b);
}

Tensor& invert_cholesky(Tensor& result, Tensor& infos, bool upper) {
  check_dtype("cholesky_inverse", result.scalar_type(), kLinalgDTypes);
  if (result.numel() == 0) return result;
  const Tensor inverse = as_batch(result);
  const Tensor factor = inverse.clone();
  const auto [has_zero, first_zero] = factor.diagonal(0, 1, 2).eq(0).max(1);
  infos.copy_(first_zero.add(1).mul(has_zero).view(infos.sizes()));
  set_identity(inverse);
  solve_cholesky(factor, upper, inverse);
  return result;
}

void lu_factor(const Tensor& a, const Tensor& pivots, const Tensor& info, bool pivoting) {
  check_dtype("linalg.lu_factor", a.scalar_type(), kLinalgDTypes);
  const Dense infos = writes_dense(info);
  factor_lu(as_batch(a), as_vectors(pivots), infos.tensor(), pivoting);
  infos.write_back();
}

// The iterator's output starts as the identity permutation.
void unpack_pivots(TensorIterator& iter, int64_t count, int64_t /*rows*/) {
  const Tensor order = iter.tensor(0).unsqueeze(-1);
  const Tensor& pivots = iter.tensor(1);
  TORCH_CHECK(pivots.size(-1) == count, "lu_unpack: expected ", count, " pivots for each matrix, but got ",
              pivots.size(-1));
  swap_rows("lu_unpack", as_batch(order), broadcast_vectors(pivots, order), 0, count);
}

// Only triangular_solve calls this, which solves from the left.
void triangular_solve(const Tensor& a, const Tensor& b, bool left, bool upper, TransposeType how, bool unit) {
  TORCH_INTERNAL_ASSERT(left && how != TransposeType::ConjTranspose);
  check_dtype("triangular_solve", b.scalar_type(), kLinalgDTypes);
  const bool transposed = how == TransposeType::Transpose;
  solve_triangular(as_batch(transposed ? a.mT() : a), triangle_of(upper != transposed),
                   unit ? Diagonal::Unit : Diagonal::Stored, as_batch(b));
}

// PyTorch's own code hands its stub raw column-major memory, and so copies what we can read through strides.
Tensor triangular_solution(const Tensor& a, const Tensor& b, bool upper, bool left, bool unit) {
  constexpr const char* kOp = "linalg.solve_triangular";
  at::native::checkInputsSolver(a, b, left, kOp);
  check_dtype(kOp, a.scalar_type(), kLinalgDTypes);
  const auto shape = std::get<0>(at::native::_linalg_broadcast_batch_dims(b, a));
  Tensor x = at::empty_strided(shape, at::native::batched_matrix_contiguous_strides(shape, true), a.options());
  x.copy_(b);
  const Tensor matrices = broadcast_batch(a.resolve_neg(), x);
  solve_triangular(left ? matrices : matrices.mT(), triangle_of(upper == left),
                   unit ? Diagonal::Unit : Diagonal::Stored, as_batch(left ? x : x.mT()));
  return x;
}

void geqrf(const Tensor& a, const Tensor& tau) {
  check_dtype("geqrf", a.scalar_type(), kLinalgDTypes);
  factor_qr(as_batch(a), as_vectors(tau));
}

Tensor& orgqr(Tensor& result, const Tensor& tau) {
  check_dtype("linalg.householder_product", result.scalar_type(), kLinalgDTypes);
  expand_reflectors(as_batch(result), as_vectors(tau));
  return result;
}

// From the right, c Q is the transpose of conj(Q)' transpose(c).
void ormqr(const Tensor& input, const Tensor& tau, const Tensor& c, bool left, bool adjoint) {
  check_dtype("ormqr", c.scalar_type(), kLinalgDTypes);
  if (left) return apply_reflectors(as_batch(input), as_vectors(tau), as_batch(c), adjoint);
  apply_reflectors(as_batch(input).conj().resolve_conj(), as_vectors(tau).conj().resolve_conj(), as_batch(c.mT()),
                   !adjoint);
}

// NOLINTBEGIN(performance-unnecessary-value-param): the stub fixes the signature
void least_squares(const Tensor& a, Tensor& b, Tensor& /*rank*/, Tensor& /*singular_values*/, Tensor& /*infos*/,
                   double rcond, std::string /*driver*/) {
  // NOLINTEND(performance-unnecessary-value-param)
  check_dtype("linalg.lstsq", a.scalar_type(), kLinalgDTypes);
  if (a.numel() != 0 && b.numel() != 0) solve_least_squares(a, b, rcond >= 0 ? std::optional(rcond) : std::nullopt);
}

}  // namespace

INGOT_STUB("linalg_cholesky_ex", cholesky_stub, cholesky);
#if !INGOT_TORCH_AT_LEAST(2, 14)
INGOT_REUSE("cholesky");
#endif
INGOT_STUB("cholesky_inverse", cholesky_inverse_stub, invert_cholesky);
INGOT_STUB("linalg_lu_factor_ex", lu_factor_stub, lu_factor);
INGOT_STUB("lu_unpack", unpack_pivots_stub, unpack_pivots);
INGOT_STUB("triangular_solve", triangular_solve_stub, triangular_solve);
INGOT_STUB("geqrf", geqrf_stub, geqrf);
INGOT_STUB("linalg_householder_product", orgqr_stub, orgqr);
INGOT_STUB("ormqr", ormqr_stub, ormqr);
INGOT_STUB("linalg_lstsq", lstsq_stub, least_squares);
INGOT_REUSE("linalg_lu linalg_qr _linalg_det _linalg_slogdet _linalg_solve_ex linalg_inv_ex");

// A solve from the right is one from the left, transposed. PyTorch's own code takes the adjoint instead, and so leaves
// a conjugate bit on `out` that other views of its memory do not see.
INGOT_IMPL(linalg_lu_solve, out)
(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left, bool adjoint, const Tensor& out) {
  constexpr const char* kOp = "linalg.lu_solve";
  check_dtype(kOp, out.scalar_type(), kLinalgDTypes);
  if (out.numel() == 0) return;
  if (!out.is_same(B)) out.copy_(B);
  const bool transposed = left == adjoint;
  const Tensor x = as_batch(left ? out : out.mT());
  const Tensor swaps = broadcast_vectors(pivots, out);
  Tensor factors = broadcast_batch(transposed ? LU.mT() : LU, out);
  if (adjoint) factors = factors.conj();
  if (!transposed) swap_rows(kOp, x, swaps, 0, x.size(1));
  solve_triangular(factors, Triangle::Lower, transposed ? Diagonal::Stored : Diagonal::Unit, x);
  solve_triangular(factors, Triangle::Upper, transposed ? Diagonal::Unit : Diagonal::Stored, x);
  if (transposed) swap_rows(kOp, x, swaps, 0, x.size(1), /*undo=*/true);
}

INGOT_IMPL(_cholesky_solve_helper)(const Tensor& self, const Tensor& A, bool upper) {
  check_dtype("cholesky_solve", self.scalar_type(), kLinalgDTypes);
  at::native::linearSolveCheckInputs(self, A, "cholesky_solve");
  Tensor x = cloneBatchedColumnMajor(self);
  solve_cholesky(broadcast_batch(A, x), upper, as_batch(x));
  return x;
}

INGOT_IMPL(linalg_solve_triangular)(const Tensor& self, const Tensor& B, bool upper, bool left, bool unitriangular) {
  return triangular_solution(self, B, upper, left, unitriangular);
}

INGOT_IMPL(linalg_solve_triangular, out)
(const Tensor& self, const Tensor& B, bool upper, bool left, bool unitriangular, Tensor& out) {
  at::native::checkLinalgCompatibleDtype("linalg.solve_triangular", out, self);
  const Tensor x = triangular_solution(self, B, upper, left, unitriangular);
  at::native::resize_output(out, x.sizes());
  return out.copy_(x);
}

// PyTorch would default to the CPU's driver, and to an `rcond` that grows with the rows until it drops real directions.
// As in LAPACK, a negative one stands for rounding error.
INGOT_IMPL(linalg_lstsq, out)
(const Tensor& self, const Tensor& b, std::optional<double> rcond, std::optional<std::string_view> driver,
 Tensor& solution, Tensor& residuals, Tensor& rank, Tensor& singular_values) {
  constexpr std::string_view kDriver = "gels";
  const auto lower_case = [](unsigned char letter) { return std::tolower(letter); };
  TORCH_CHECK(std::ranges::equal(driver.value_or(kDriver), kDriver, {}, lower_case),
              "torch.linalg.lstsq: `driver` other than `gels` is not supported on the ingot device");
  return at::native::linalg_lstsq_out(self, b, rcond.value_or(-1), kDriver, solution, residuals, rank, singular_values);
}

}  // namespace ingot
