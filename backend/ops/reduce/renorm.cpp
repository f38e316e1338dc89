#include "generated/ops/reduce/renorm.h"

#include <ATen/native/Normalization.h>

#include "backend/launch/elementwise.h"

namespace ingot {
namespace {

constinit const Functor kRenormFactor("renorm", "reduce/renorm.metal", "RenormFactor", kFloats);

void renorm_factor(TensorIteratorBase& iter, double limit) {
  Elementwise(iter, iter.input_dtype()).scalar(limit).run(kRenormFactor);
}

}  // namespace

INGOT_STUB("renorm", renorm_scale_factor_stub, renorm_factor);

}  // namespace ingot
