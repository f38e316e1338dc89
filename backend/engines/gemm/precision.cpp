#include "backend/engines/gemm/precision.h"

#include <ATen/Context.h>

namespace ingot {
namespace {

Precision allowed_precision(ScalarType dtype, at::Float32Op op) {
  const bool is_allowed =
      dtype == at::kFloat && !at::NoTF32Guard::should_disable_tf32() &&
      at::globalContext().float32Precision(at::Float32Backend::CUDA, op) == at::Float32Precision::TF32;
  return is_allowed ? Precision::High : Precision::Highest;
}

}  // namespace

Precision matmul_precision(ScalarType dtype) {
  return allowed_precision(dtype, at::Float32Op::MATMUL);
}

Precision recurrent_precision(ScalarType dtype) {
  return allowed_precision(dtype, at::Float32Op::RNN);
}

Precision convolution_precision(ScalarType dtype) {
  return allowed_precision(dtype, at::Float32Op::CONV);
}

}  // namespace ingot
