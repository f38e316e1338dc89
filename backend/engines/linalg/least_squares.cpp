#include "backend/engines/linalg/least_squares.h"

#include <ATen/native/LinearAlgebraUtils.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/diag_embed.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/take_along_dim.h>

#include <cfloat>
#include <cmath>

#include "backend/engines/linalg/linalg.h"

namespace ingot {
namespace {

Tensor column_norms(const Tensor& matrices) {
  return at::linalg_vector_norm(matrices, 2, -2, /*keepdim=*/true);
}

Tensor frobenius_norms(const Tensor& matrices) {
  return at::linalg_vector_norm(matrices, 2, IntArrayRef{-2, -1});
}

// Scaling a column changes no rank, so columns of very different sizes are not mistaken for dependent ones.
Tensor equilibrate(const Tensor& matrices) {
  const Tensor largest = matrices.abs().amax(-2, /*keepdim=*/true);
  const Tensor bounded = matrices.div(largest.masked_fill(largest.eq(0), 1));
  return bounded.div(column_norms(bounded).clamp_min_(1));
}

// An upper bound on the condition numbers of triangular matrices. It is NaN or infinite for a singular one.
Tensor condition_bounds(const Tensor& r) {
  const Tensor inverse = at::empty(r.sizes(), r.options());
  set_identity(as_batch(inverse));
  solve_triangular(as_batch(r.contiguous()), Triangle::Upper, Diagonal::Stored, as_batch(inverse));
  return frobenius_norms(r).mul(frobenius_norms(inverse));
}

struct Pivots {
  Tensor columns;      // [..., 1, k], the most independent first
  Tensor independent;  // [..., 1, k], true up to the rank
};

// Gram-Schmidt with column pivoting.
Pivots reveal_rank(const Tensor& r, double tolerance) {
  const Tensor rest = r.clone();
  const Tensor threshold = column_norms(rest).amax(-1, /*keepdim=*/true).mul_(tolerance);
  std::vector<Tensor> columns;
  std::vector<Tensor> independent;
  for (int64_t step = 0; step < r.size(-1); ++step) {
    const auto [norm, column] = column_norms(rest).max(-1, /*keepdim=*/true);
    const Tensor is_dependent = norm.le(threshold);
    const Tensor direction = at::take_along_dim(rest, column, -1).div_(norm).masked_fill_(is_dependent, 0);
    // A second projection removes what rounding left of the first.
    for (int pass = 0; pass < 2; ++pass) rest.addcmul_(direction, direction.mH().matmul(rest), -1);
    columns.push_back(column);
    independent.push_back(is_dependent.logical_not());
  }
  return {at::cat(columns, -1), at::cat(independent, -1)};
}

// With tall = Q L' Z', where Q and Z are orthonormal and L is triangular, this is Z inverse(L') Q'. Past the rank, Q
// has zeros and L the identity.
Tensor pseudoinverse(const Tensor& tall, const Pivots& pivots) {
  const Tensor q = std::get<0>(at::linalg_qr(at::take_along_dim(tall, pivots.columns, -1))).mul(pivots.independent);
  const auto [z, l] = at::linalg_qr(tall.mH().matmul(q));
  const Tensor padded = l.add(at::diag_embed(pivots.independent.logical_not().squeeze(-2)));
  return z.matmul(at::linalg_solve_triangular(padded.mH(), q.mH(), /*upper=*/false));
}

void solve_full_rank(const Tensor& factors, const Tensor& taus, bool is_underdetermined, const Tensor& b) {
  const int64_t k = factors.size(-1);
  const Tensor x = as_batch(b);
  const Tensor qr = broadcast_batch(factors, b);
  const Tensor tau = broadcast_batch(taus, b);
  if (is_underdetermined) {
    solve_triangular(rows_of(qr, 0, k).mH(), Triangle::Lower, Diagonal::Stored, rows_of(x, 0, k));
    rows_of(x, k, x.size(1)).zero_();
    apply_reflectors(qr, tau, x, /*adjoint=*/false);
  } else {
    apply_reflectors(qr, tau, x, /*adjoint=*/true);
    solve_triangular(rows_of(qr, 0, k), Triangle::Upper, Diagonal::Stored, rows_of(x, 0, k));
  }
}

}  // namespace

void solve_least_squares(const Tensor& a, const Tensor& b, std::optional<double> rcond) {
  const int64_t rows = a.size(-2);
  const int64_t columns = a.size(-1);
  const bool is_underdetermined = rows < columns;
  const Tensor tall = is_underdetermined ? a.mH() : a;
  const int64_t k = tall.size(-1);
  const Tensor factors = at::native::cloneBatchedColumnMajor(tall);
  const Tensor taus = at::empty(tall.select(-2, 0).sizes(), a.options()).unsqueeze(-1);
  factor_qr(as_batch(factors), as_batch(taus));

  const double epsilon = c10::toRealValueType(a.scalar_type()) == at::kFloat ? FLT_EPSILON : DBL_EPSILON;
  const double tolerance = rcond.value_or(8 * epsilon * std::sqrt(k));
  Tensor r = factors.narrow(-2, 0, k).triu();
  if (!rcond) r = equilibrate(r);
  if (condition_bounds(r).mul_(tolerance).lt(1).all().item<bool>()) {
    return solve_full_rank(factors, taus, is_underdetermined, b);
  }

  const Pivots pivots = reveal_rank(r, tolerance);
  const Tensor inverse = pseudoinverse(tall, pivots);
  const Tensor given = b.narrow(-2, 0, rows);
  const Tensor x = (is_underdetermined ? inverse.mH() : inverse).matmul(given);
  const Tensor least_norm = at::empty_like(b).zero_();
  least_norm.narrow(-2, 0, columns).copy_(x);
  if (rows > columns) least_norm.narrow(-2, columns, 1).copy_(column_norms(given.sub(a.matmul(x))));
  solve_full_rank(factors, taus, is_underdetermined, b);
  b.copy_(b.where(pivots.independent.all(-1, /*keepdim=*/true), least_norm));
}

}  // namespace ingot
