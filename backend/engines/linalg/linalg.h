// Factorizations and solves, in place and with LAPACK's conventions; docs/internals/engines.md has the methods. Every
// argument is a batch: a 3-d tensor of any strides, which has one column if it holds vectors. `info` is contiguous.
// Results and factors have no conjugate bit unless that is allowed below.
#pragma once

#include "backend/launch/dtypes.h"
#include "backend/launch/teams.h"
#include "kernels/linalg/params.h"

namespace ingot {

inline constexpr DTypes kLinalgDTypes{at::kFloat, at::kDouble, at::kComplexFloat, at::kComplexDouble};

// A view of matrices whose batch dimensions can be merged.
Tensor as_batch(const Tensor& matrices);
// One matrix for each of `like`'s, copied if no view can give that.
Tensor broadcast_batch(const Tensor& matrices, const Tensor& like);

// Rows [top, bottom) and columns [left, right).
Tensor block(const Tensor& batch, int64_t top, int64_t bottom, int64_t left, int64_t right);
inline Tensor rows_of(const Tensor& batch, int64_t top, int64_t bottom) {
  return block(batch, top, bottom, 0, batch.size(2));
}
void set_identity(const Tensor& batch);

BatchLayout layout_of(const Tensor& batch);

// How many columns of this height one team factors in a launch: 0 if even one is too much.
int64_t panel_width(int64_t rows);
uint32_t panel_team_size(int64_t teams, int64_t rows);
// The arithmetic of a kernel that updates every element of `matrices` so many times.
double update_flops(const Tensor& matrices, int64_t updates);
// Where a recursion divides its columns. Powers of two keep blocks aligned.
int64_t first_half(int64_t columns);

enum class Triangle : uint8_t { Lower, Upper };
enum class Diagonal : uint8_t { Stored, Unit };

// b = inverse(a) x b. `a` may be a conjugate view.
void solve_triangular(const Tensor& a, Triangle triangle, Diagonal diagonal, const Tensor& b);

// The lower triangle of c -= a x b. The upper one is left undefined.
void subtract_lower_product(const Tensor& c, const Tensor& a, const Tensor& b);

// Reads and writes the lower triangle, and leaves the upper one undefined.
void factor_cholesky(const Tensor& a, const Tensor& info);

void factor_lu(const Tensor& a, const Tensor& pivots, const Tensor& info, bool pivoting);
// Makes the swaps that `pivots` has for rows [first, end), or undoes them. Bad pivots are reported.
void swap_rows(const char* op, const Tensor& a, const Tensor& pivots, int64_t first, int64_t end, bool undo = false);

void factor_qr(const Tensor& a, const Tensor& tau);
// c = Q x c, or Q' x c, where Q is the product of the first tau.size(1) reflectors.
void apply_reflectors(const Tensor& reflectors, const Tensor& tau, const Tensor& c, bool adjoint);
// Replaces reflectors with the leading columns of their product.
void expand_reflectors(const Tensor& reflectors, const Tensor& tau);

}  // namespace ingot
