// Matrix products with integer weights in plain tensors.
#include "generated/ops/gemm/quantized_matmul.h"

#include <ATen/ops/mul.h>

#include <bit>

#include "backend/engines/gemm/matmul.h"
#include "backend/launch/checks.h"
#include "backend/launch/teams.h"
#include "backend/op.h"
#include "backend/tuning/flops.h"
#include "backend/tuning/profile.h"
#include "kernels/gemm/quantized_params.h"

namespace ingot {
namespace {

const KernelTemplate kProduct("gemm/quantized.metal", "quantized_product");
const KernelTemplate kDequantizeInt4("gemm/quantized.metal", "dequantize_int4");

bool has_few_rows(const Tensor& x) {
  return x.size(0) <= current_profile().gemm.max_quantized_gemv_rows;
}

Tensor aligned(const Tensor& tensor) {
  return tensor.is_contiguous() && is_aligned(tensor, kWidestAccess) ? tensor
                                                                     : tensor.clone(at::MemoryFormat::Contiguous);
}

// x times the transpose of weights with `n` rows.
struct Product {
  Product(const char* op, const Tensor& x, int64_t n, int64_t k) : op(op), x(x) {
    check_dtype(op, x.scalar_type(), kComputedInFloat);
    TORCH_CHECK(x.dim() == 2 && x.size(1) == k, op, ": expected a matrix with ", k, " columns, but got ", x.sizes());
    TORCH_CHECK(std::max({x.size(0), n, k}) <= INT32_MAX, op,
                ": a side of a matrix must have fewer than 2^31 elements");
    out = at::empty({x.size(0), n}, x.options());
    params = {static_cast<uint32_t>(x.size(0)), static_cast<uint32_t>(n), static_cast<uint32_t>(k)};
  }

  // `loads` is the length of a row of weights, in accesses of 16 bytes.
  Tensor directly(const char* format, const Tensor& weights, const Tensor& scales, int64_t loads) {
    const int64_t rows = params.m == 1 ? 1 : 4;
    const int64_t teams = ceil_div(params.n, kQuantizedColumns);
    params.team_size = choose_team_size(teams, loads);
    launch(kProduct(format, x.scalar_type(), scales.scalar_type(), rows),
           team_grid(teams, params.team_size, ceil_div(params.m, rows))
               .with_flops(multiply_add_flops(at::kFloat, {params.m, params.n, params.k})),
           reads_dense(aligned(x)), reads_dense(aligned(weights)), reads_dense(scales), writes(out), params);
    return out;
  }

  template <class Dequantize>
  Tensor by_matmul(Dequantize dequantize) const {
    Tensor weights = at::empty({params.n, params.k}, x.options());
    dequantize(weights);
    matmul(op, out, x, weights.t());
    return out;
  }

  const char* op;
  Tensor x;
  Tensor out;
  QuantizedParams params{};
};

// The packed tensor has CUDA's shape, which tracing relies on, but holds plain rows of bytes.
constexpr int64_t kPackedRows = 8;
constexpr int64_t kPackedLanes = 32;
constexpr int64_t kTileDepth = 16;

}  // namespace

INGOT_IMPL(_weight_int8pack_mm)(const Tensor& self, const Tensor& mat2, const Tensor& scales) {
  const char* op = "_weight_int8pack_mm";
  check_scalar_type(op, "the weights", mat2, at::kChar);
  check_dtype(op, scales.scalar_type(), kComputedInFloat);
  TORCH_CHECK(mat2.dim() == 2 && scales.dim() == 1 && scales.size(0) == mat2.size(0), op,
              ": expected weights [n, k] and scales [n], but got ", mat2.sizes(), " and ", scales.sizes());
  Product product(op, self, mat2.size(0), mat2.size(1));
  if (has_few_rows(self) && mat2.size(1) % kWidestAccess == 0) {
    return product.directly("Int8", mat2, scales, mat2.size(1) / kWidestAccess);
  }
  return product.by_matmul([&](Tensor& weights) { at::mul_out(weights, mat2, scales.unsqueeze(1)); });
}

INGOT_IMPL(_convert_weight_to_int4pack)(const Tensor& self, int64_t innerKTiles) {
  const char* op = "_convert_weight_to_int4pack";
  check_scalar_type(op, "the weights", self, at::kByte);
  TORCH_CHECK(self.dim() == 2, op, ": expected weights [n, k / 2], but got ", self.sizes());
  TORCH_CHECK(innerKTiles == 2 || innerKTiles == 4 || innerKTiles == 8, op, ": innerKTiles must be 2, 4 or 8, but got ",
              innerKTiles);
  const int64_t tile_bytes = innerKTiles * kTileDepth / 2;
  const int64_t down = ceil_div(self.size(0), kPackedRows);
  const int64_t across = ceil_div(self.size(1), tile_bytes);
  const Tensor rows = at::empty({down * kPackedRows, across * tile_bytes}, self.options());
  if (rows.sizes() != self.sizes()) rows.zero_();
  rows.narrow(0, 0, self.size(0)).narrow(1, 0, self.size(1)).copy_(self);
  return rows.view({down, across, kPackedLanes, innerKTiles * 2}).view(at::kInt);
}

INGOT_IMPL(_weight_int4pack_mm)
(const Tensor& self, const Tensor& mat2, int64_t qGroupSize, const Tensor& qScaleAndZeros) {
  const char* op = "_weight_int4pack_mm";
  check_scalar_type(op, "the weights", mat2, at::kInt);
  check_scalar_type(op, "qScaleAndZeros", qScaleAndZeros, self.scalar_type());
  TORCH_CHECK(mat2.dim() == 4 && mat2.size(2) == kPackedLanes, op,
              ": expected weights from _convert_weight_to_int4pack, but got a shape of ", mat2.sizes());
  TORCH_CHECK(qGroupSize == 32 || qGroupSize == 64 || qGroupSize == 128 || qGroupSize == 256, op,
              ": qGroupSize must be 32, 64, 128 or 256, but got ", qGroupSize);
  const int64_t n = mat2.size(0) * kPackedRows;
  const int64_t k = mat2.size(1) * mat2.size(3) * 2 * kTileDepth;
  Product product(op, self, n, k);
  TORCH_CHECK(k % qGroupSize == 0 && qScaleAndZeros.sizes() == IntArrayRef({k / qGroupSize, n, 2}), op,
              ": expected qScaleAndZeros of shape [", k, " / ", qGroupSize, ", ", n, ", 2], but got ",
              qScaleAndZeros.sizes());
  product.params.group_shift = std::countr_zero(static_cast<uint64_t>(qGroupSize));
  const Tensor scales = aligned(qScaleAndZeros);
  if (has_few_rows(self)) return product.directly("Int4", mat2, scales, k / 2 / kWidestAccess);
  return product.by_matmul([&](const Tensor& weights) {
    launch(kDequantizeInt4(self.scalar_type()), threads({k / 8, n}), reads_dense(mat2), reads(scales), writes(weights),
           product.params);
  });
}

INGOT_IMPL(_int_mm, out)(const Tensor& self, const Tensor& mat2, Tensor& out) {
  const char* op = "_int_mm";
  if (self.scalar_type() != at::kByte) check_scalar_type(op, "self", self, at::kChar);
  check_scalar_type(op, "mat2", mat2, at::kChar);
  TORCH_CHECK(self.dim() == 2 && mat2.dim() == 2 && self.size(1) == mat2.size(0), op,
              ": expected matrices [m, k] and [k, n], but got ", self.sizes(), " and ", mat2.sizes());
  prepare_result(op, out, {self.size(0), mat2.size(1)}, at::kInt);
  if (self.scalar_type() == at::kChar) {
    int8_matmul(op, out, self, mat2);
  } else {
    // Flipping the top bit subtracts 128, which the sums of the columns make up for.
    constexpr int64_t kOffset = 128;
    int8_matmul(op, out, self.bitwise_xor(kOffset).view(at::kChar), mat2, mat2.sum(0, false, at::kInt), 1, kOffset);
  }
  return out;
}

INGOT_IMPL(_int_mm)(const Tensor& self, const Tensor& mat2) {
  Tensor out = at::empty({0}, self.options().dtype(at::kInt));
  return op__int_mm_out::impl(self, mat2, out);
}

}  // namespace ingot
