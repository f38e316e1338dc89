// PyTorch's own matrix_exp moves its coefficients to the device only on CUDA.
#include "generated/ops/linalg/matrix_exp.h"

#include <ATen/OpMathType.h>
#include <ATen/native/LinearAlgebraUtils.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/mul.h>

#include <cmath>
#include <limits>

#include "backend/engines/gemm/matmul.h"
#include "backend/engines/linalg/linalg.h"
#include "backend/op.h"

namespace ingot {
namespace {

constexpr const char* kOp = "linalg.matrix_exp";

// Taylor's series, as a polynomial in A^kPowers whose kChunks coefficients are sums of the lower powers.
constexpr int64_t kPowers = 4;
constexpr int64_t kChunks = 5;
constexpr int64_t kTerms = kPowers * kChunks;

// result[i] is the sum over j of coefficients[i, j] * input[j].
Tensor combine(const char* op, const Tensor& input, const Tensor& coefficients) {
  TORCH_CHECK(input.dim() > 0 && input.numel() > 0, op, ": Empty tensor not supported");
  TORCH_CHECK(coefficients.dim() == 2 && coefficients.size(1) == input.size(0), op, ": coefficients of size ",
              coefficients.sizes(), " do not fit an input of size ", input.sizes());
  at::DimVector shape(input.sizes());
  shape[0] = coefficients.size(0);
  const Tensor rows = input.reshape({input.size(0), -1});
  const Tensor result = at::empty({shape[0], rows.size(1)}, input.options());
  matmul(op, result, coefficients.to(input.scalar_type()), rows);
  return result.view(shape);
}

Tensor product(const Tensor& a, const Tensor& b) {
  Tensor result = at::empty(a.sizes(), a.options());
  matmul(kOp, result, a, b);
  return result;
}

// The norm at which the first omitted term is one rounding. Past 2, cancellation costs more than a squaring does.
double largest_norm(ScalarType real_dtype) {
  const double rounding = at::native::_get_epsilon(real_dtype) / 2;
  return std::min(std::pow(rounding * std::tgamma(kTerms + 1), 1.0 / kTerms), 2.0);
}

Tensor taylor_series(const Tensor& a, const Tensor& scale) {
  const Tensor powers = at::empty({kPowers, a.size(0), a.size(1), a.size(2)}, a.options());
  set_identity(powers[0]);
  Tensor scaled = powers[1];
  at::mul_out(scaled, a, scale);
  for (int64_t i = 2; i < kPowers; ++i) matmul(kOp, powers[i], powers[i - 1], scaled);
  const Tensor step = product(powers[kPowers - 1], scaled);

  std::array<double, kTerms> terms{1};
  for (size_t i = 1; i < terms.size(); ++i) terms[i] = terms[i - 1] / static_cast<double>(i);
  const Tensor coefficients = at::from_blob(terms.data(), {kChunks, kPowers}, at::kDouble).to(a.scalar_type());
  const Tensor chunks = combine(kOp, powers, coefficients.to(a.device()));
  for (int64_t i = kChunks - 2; i > 0; --i) {
    const Tensor chunk = chunks[i];
    matmul(kOp, chunk, chunks[i + 1], step, chunk, 1, 1);
  }
  Tensor result = at::empty(a.sizes(), a.options());
  matmul(kOp, result, chunks[1], step, chunks[0], 1, 1);
  return result;
}

Tensor scale_and_square(const Tensor& a) {
  const Tensor norm = at::linalg_vector_norm(a, 1, {1}, /*keepdim=*/true).amax({2}, /*keepdim=*/true);
  const Tensor squarings = norm.div(largest_norm(norm.scalar_type())).log2_().ceil_().clamp_min_(0);
  // A matrix that is not finite gets NaN for a scale, and so for a result.
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  Tensor result = taylor_series(a, squarings.nan_to_num(kNaN, kNaN).neg_().exp2_());
  const int64_t most = squarings.nan_to_num_(0, 0).max().item().toLong();
  for (int64_t i = 0; i < most; ++i) {
    const Tensor square = product(result, result);
    result = a.size(0) == 1 ? square : square.where(squarings.gt(i), result);
  }
  return result;
}

}  // namespace

INGOT_IMPL(linalg_matrix_exp)(const Tensor& self) {
  at::native::squareCheckInputs(self, kOp);
  at::native::checkFloatingOrComplex(self, kOp);
  check_dtype(kOp, self.scalar_type(), kInexact);
  if (self.numel() == 0 || self.size(-1) == 1) return self.exp();
  const Tensor a = broadcast_batch(self.to(at::toOpMathType(self.scalar_type())), self);
  return scale_and_square(a).view(self.sizes()).to(self.scalar_type());
}

INGOT_IMPL(_compute_linear_combination)(const Tensor& input, const Tensor& coefficients) {
  return combine("_compute_linear_combination", input, coefficients);
}

// As on the CPU and CUDA, this adds to `out`.
INGOT_IMPL(_compute_linear_combination, out)(const Tensor& input, const Tensor& coefficients, Tensor& out) {
  return out.add_(combine("_compute_linear_combination", input, coefficients));
}

}  // namespace ingot
