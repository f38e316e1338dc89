#include "generated/ops/pointwise/special.h"

#include <ATen/native/BinaryOps.h>
#include <ATen/native/UnaryOps.h>

#include <cmath>

#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

constexpr const char* kFile = "pointwise/special.metal";

constinit const Functor kDigamma("digamma", kFile, "Digamma", kFloats);
constinit const Functor kPolygamma("polygamma", kFile, "Polygamma", kFloats);
constinit const Functor kLaguerre("laguerre_polynomial_l", kFile, "Laguerre", kFloats);
constinit const Functor kLegendre("legendre_polynomial_p", kFile, "Legendre", kFloats);
constinit const Functor kNextAfter("nextafter", kFile, "NextAfter", kIntegers);

void digamma(TensorIteratorBase& iter) {
  Elementwise(iter).run(kDigamma);
}

void polygamma(TensorIteratorBase& iter, int64_t n) {
  if (n == 0) return digamma(iter);
  TORCH_CHECK(n <= INT32_MAX, "polygamma: the order must be less than 2^31, but got ", n);
  // n! = scale root^n, where `scale` makes up for the rounding of `root`.
  const auto order = static_cast<long double>(n);
  int sign = 0;
  const long double log_factorial = lgammal_r(order + 1, &sign);
  auto root = static_cast<double>(std::exp(log_factorial / order));
  if (iter.common_dtype() != at::kDouble) root = static_cast<float>(root);
  const auto scale = static_cast<double>(std::exp(log_factorial - (order * std::log(static_cast<long double>(root)))));
  Elementwise(iter).scalar(n, at::kInt).scalar(root).scalar(scale).run(kPolygamma);
}

template <const Functor& Polynomial>
void with_limited_degree(TensorIteratorBase& iter) {
  Elementwise(iter).errors().run(Polynomial);
}

void next_after(TensorIteratorBase& iter) {
  const ScalarType dtype = iter.common_dtype();
  check_dtype(kNextAfter.op, dtype, kFloats);
  if (iter.dtype(0) != dtype || iter.dtype(1) != dtype || iter.dtype(2) != dtype) {
    iter.output().copy_(iter.input(0).to(dtype).nextafter(iter.input(1).to(dtype)));
    return;
  }
  Elementwise::on_bits(iter).scalar(ScalarBytes(INFINITY, dtype), bits_dtype(dtype)).run(kNextAfter);
}

}  // namespace

INGOT_POINTWISE("lgamma", lgamma_stub, "Lgamma", kFloats);
INGOT_POINTWISE("special_zeta", zeta_stub, "Zeta", kFloats);

INGOT_POINTWISE("igamma", igamma_stub, "Igamma<false>", kFloats);
INGOT_POINTWISE("igammac", igammac_stub, "Igamma<true>", kFloats);

INGOT_POINTWISE("erfinv", erfinv_stub, "Erfinv", kFloats);
INGOT_POINTWISE("special_entr", special_entr_stub, "Entr", kFloats);
INGOT_POINTWISE("special_erfcx", special_erfcx_stub, "Erfcx", kFloats);
INGOT_POINTWISE("special_log_ndtr", special_log_ndtr_stub, "LogNdtr", kFloats);
INGOT_POINTWISE("special_ndtri", special_ndtri_stub, "Ndtri", kFloats);

INGOT_POINTWISE("special_bessel_j0", special_bessel_j0_stub, "BesselJ<0>", kFloats);
INGOT_POINTWISE("special_bessel_j1", special_bessel_j1_stub, "BesselJ<1>", kFloats);
INGOT_POINTWISE("special_bessel_y0", special_bessel_y0_stub, "BesselY<0>", kFloats);
INGOT_POINTWISE("special_bessel_y1", special_bessel_y1_stub, "BesselY<1>", kFloats);
INGOT_POINTWISE("special_spherical_bessel_j0", special_spherical_bessel_j0_stub, "SphericalBesselJ0", kFloats);

INGOT_POINTWISE("i0", i0_stub, "BesselI<0, false>", kFloats);
INGOT_POINTWISE("special_i0e", special_i0e_stub, "BesselI<0, true>", kFloats);
INGOT_POINTWISE("special_i1", special_i1_stub, "BesselI<1, false>", kFloats);
INGOT_POINTWISE("special_i1e", special_i1e_stub, "BesselI<1, true>", kFloats);
INGOT_POINTWISE("special_modified_bessel_i0", special_modified_bessel_i0_stub, "BesselI<0, false>", kFloats);
INGOT_POINTWISE("special_modified_bessel_i1", special_modified_bessel_i1_stub, "BesselI<1, false>", kFloats);
INGOT_POINTWISE("special_modified_bessel_k0", special_modified_bessel_k0_stub, "BesselK<0, false>", kFloats);
INGOT_POINTWISE("special_modified_bessel_k1", special_modified_bessel_k1_stub, "BesselK<1, false>", kFloats);
INGOT_POINTWISE("special_scaled_modified_bessel_k0", special_scaled_modified_bessel_k0_stub, "BesselK<0, true>",
                kFloats);
INGOT_POINTWISE("special_scaled_modified_bessel_k1", special_scaled_modified_bessel_k1_stub, "BesselK<1, true>",
                kFloats);

INGOT_POINTWISE("special_airy_ai", special_airy_ai_stub, "AiryAi", kFloats);

INGOT_POINTWISE("special_chebyshev_polynomial_t", chebyshev_polynomial_t_stub, "Chebyshev<'T', false>", kFloats);
INGOT_POINTWISE("special_chebyshev_polynomial_u", chebyshev_polynomial_u_stub, "Chebyshev<'U', false>", kFloats);
INGOT_POINTWISE("special_chebyshev_polynomial_v", chebyshev_polynomial_v_stub, "Chebyshev<'V', false>", kFloats);
INGOT_POINTWISE("special_chebyshev_polynomial_w", chebyshev_polynomial_w_stub, "Chebyshev<'W', false>", kFloats);
INGOT_POINTWISE("special_shifted_chebyshev_polynomial_t", shifted_chebyshev_polynomial_t_stub, "Chebyshev<'T', true>",
                kFloats);
INGOT_POINTWISE("special_shifted_chebyshev_polynomial_u", shifted_chebyshev_polynomial_u_stub, "Chebyshev<'U', true>",
                kFloats);
INGOT_POINTWISE("special_shifted_chebyshev_polynomial_v", shifted_chebyshev_polynomial_v_stub, "Chebyshev<'V', true>",
                kFloats);
INGOT_POINTWISE("special_shifted_chebyshev_polynomial_w", shifted_chebyshev_polynomial_w_stub, "Chebyshev<'W', true>",
                kFloats);
INGOT_POINTWISE("special_hermite_polynomial_h", hermite_polynomial_h_stub, "Hermite<2>", kFloats);
INGOT_POINTWISE("special_hermite_polynomial_he", hermite_polynomial_he_stub, "Hermite<1>", kFloats);

INGOT_STUB("digamma", digamma_stub, digamma);
INGOT_STUB("polygamma", polygamma_stub, polygamma);
INGOT_REUSE("mvlgamma");
INGOT_STUB("special_laguerre_polynomial_l", laguerre_polynomial_l_stub, with_limited_degree<kLaguerre>);
INGOT_STUB("special_legendre_polynomial_p", legendre_polynomial_p_stub, with_limited_degree<kLegendre>);
INGOT_STUB("nextafter", nextafter_stub, next_after);

}  // namespace ingot
