// Least squares by QR, and by a complete orthogonal decomposition where a matrix lacks full rank.
#pragma once

#include <optional>

#include "backend/aten.h"

namespace ingot {

// As LAPACK's gels, but the solution has the least norm at any rank. `b` has room for the larger of
// the right-hand side and the solution; the rows past the solution get the norm of the residual. A direction counts
// towards the rank if it is longer than `rcond` times the longest, or by default if it is more than rounding error.
// Waits for the device once.
void solve_least_squares(const Tensor& a, const Tensor& b, std::optional<double> rcond);

}  // namespace ingot
