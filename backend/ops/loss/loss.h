// The `reduction` argument of losses.
#pragma once

#include <ATen/core/Reduction.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mean.h>
#include <ATen/ops/sum.h>

#include "backend/launch/checks.h"

namespace ingot {

// `write_losses` fills a tensor of the given sizes, which may have any strides.
template <class WriteLosses>
Tensor& reduce_losses(const char* op, IntArrayRef sizes, ScalarType dtype, int64_t reduction, Tensor& out,
                      WriteLosses write_losses) {
  if (reduction == at::Reduction::None) {
    write_losses(prepare_result(op, out, sizes, dtype));
    return out;
  }
  prepare_result(op, out, {}, dtype);
  const Tensor losses = at::empty(sizes, out.options());
  write_losses(losses);
  const IntArrayRef every_dim;
  return reduction == at::Reduction::Mean ? at::mean_out(out, losses, every_dim) : at::sum_out(out, losses, every_dim);
}

}  // namespace ingot
