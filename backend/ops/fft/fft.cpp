#include "backend/engines/fft/fft.h"

#include <ATen/native/SpectralOpsUtils.h>

#include <cmath>

#include "backend/op.h"
#include "generated/ops/fft/fft.h"

namespace ingot {
namespace {

constexpr DTypes kSignals{at::kFloat, at::kDouble};
constexpr DTypes kSpectra{at::kComplexFloat, at::kComplexDouble};

double scale_of(const char* op, int64_t normalization, int64_t length) {
  switch (static_cast<at::native::fft_norm_mode>(normalization)) {
    case at::native::fft_norm_mode::none: return 1;
    case at::native::fft_norm_mode::by_root_n: return 1 / std::sqrt(static_cast<double>(length));
    case at::native::fft_norm_mode::by_n: return 1 / static_cast<double>(length);
  }
  TORCH_CHECK(false, op, ": unknown normalization ", normalization);
}

Transform along(const char* op, const Tensor& input, int64_t dim, int64_t normalization, bool inverse) {
  const int64_t length = input.size(dim);
  TORCH_CHECK(length > 0, op, ": dimension ", dim, " has no elements");
  return {.dim = at::maybe_wrap_dim(dim, input.dim()),
          .length = length,
          .inverse = inverse,
          .scale = scale_of(op, normalization, length)};
}

Tensor transform_each(const char* op, Tensor tensor, IntArrayRef dims, int64_t normalization, bool inverse) {
  for (const int64_t dim : dims) tensor = fourier_transform(tensor, along(op, tensor, dim, normalization, inverse));
  return tensor;
}

IntArrayRef all_but_last(const char* op, IntArrayRef dims) {
  TORCH_CHECK(!dims.empty(), op, ": expected at least one dimension to transform");
  return dims.slice(0, dims.size() - 1);
}

Tensor& deliver(const char* op, const Tensor& result, Tensor& out) {
  TORCH_CHECK(c10::canCast(result.scalar_type(), out.scalar_type()), op, ": the result is ", result.scalar_type(),
              ", which cannot be cast to the output's ", out.scalar_type());
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

}  // namespace

INGOT_IMPL(_fft_c2c)(const Tensor& self, IntArrayRef dim, int64_t normalization, bool forward) {
  check_dtype("fft", self.scalar_type(), kSpectra);
  return dim.empty() ? self.clone() : transform_each("fft", self, dim, normalization, !forward);
}

INGOT_IMPL(_fft_r2c)(const Tensor& self, IntArrayRef dim, int64_t normalization, bool onesided) {
  check_dtype("rfft", self.scalar_type(), kSignals);
  const IntArrayRef others = all_but_last("rfft", dim);
  Transform last = along("rfft", self, dim.back(), normalization, false);
  last.one_sided = onesided;
  return transform_each("rfft", fourier_transform(self, last), others, normalization, false);
}

INGOT_IMPL(_fft_c2r)(const Tensor& self, IntArrayRef dim, int64_t normalization, int64_t last_dim_size) {
  check_dtype("irfft", self.scalar_type(), kSpectra);
  const IntArrayRef others = all_but_last("irfft", dim);
  TORCH_CHECK(last_dim_size > 0, "irfft: the output must have at least one element, but got ", last_dim_size);
  Transform last = along("irfft", self, dim.back(), normalization, true);
  const Tensor half = self.slice(last.dim, 0, (last_dim_size / 2) + 1);
  last.length = last_dim_size;
  last.scale = scale_of("irfft", normalization, last_dim_size);
  last.real_output = true;
  return fourier_transform(transform_each("irfft", half, others, normalization, true), last);
}

INGOT_IMPL(_fft_c2c, out)(const Tensor& self, IntArrayRef dim, int64_t normalization, bool forward, Tensor& out) {
  return deliver("fft", op__fft_c2c_::impl(self, dim, normalization, forward), out);
}

INGOT_IMPL(_fft_r2c, out)(const Tensor& self, IntArrayRef dim, int64_t normalization, bool onesided, Tensor& out) {
  return deliver("rfft", op__fft_r2c_::impl(self, dim, normalization, onesided), out);
}

INGOT_IMPL(_fft_c2r, out)
(const Tensor& self, IntArrayRef dim, int64_t normalization, int64_t last_dim_size, Tensor& out) {
  return deliver("irfft", op__fft_c2r_::impl(self, dim, normalization, last_dim_size), out);
}

}  // namespace ingot
